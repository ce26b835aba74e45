#include "tools/tune/kernel/worker.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "tools/tune/kernel/worker_messages.hpp"

namespace exastep::tune {
namespace {

template <class Call>
bool move_all(Call call, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved = call(done, bytes - done);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(moved, 0);
  }
  return true;
}

bool receive_all(int socket, void* into, std::size_t bytes) {
  return move_all(
      [&](std::size_t at, std::size_t rest) { return recv(socket, static_cast<char*>(into) + at, rest, 0); }, bytes);
}

/// A failure shows when the answer is awaited.
void send_all(int socket, const void* from, std::size_t bytes) {
  move_all([&](std::size_t at,
               std::size_t rest) { return send(socket, static_cast<const char*>(from) + at, rest, MSG_NOSIGNAL); },
           bytes);
}

bool is_readable(int socket, int milliseconds) {
  pollfd watched{socket, POLLIN, 0};
  return poll(&watched, 1, milliseconds) > 0;
}

}  // namespace

void send_message(int socket, const Json& message) {
  const std::vector<std::uint8_t> bytes = Json::to_cbor(message);
  const std::size_t size = bytes.size();
  send_all(socket, &size, sizeof size);
  send_all(socket, bytes.data(), size);
}

std::optional<Json> receive_message(int socket) {
  std::size_t size = 0;
  if (!receive_all(socket, &size, sizeof size)) return std::nullopt;
  std::vector<std::uint8_t> bytes(size);
  return receive_all(socket, bytes.data(), size) ? std::optional(Json::from_cbor(bytes)) : std::nullopt;
}

Worker::Worker(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw RunError(fmt::format("cannot start a worker: {}; give fewer --jobs", errno_text(errno)));
  }
  socket_ = decltype(socket_)(ends[0]);
  const decltype(socket_) its_end(ends[1]);
  process_.emplace(Program{.words = command, .channel = its_end.get(), .own_group = true});
}

void Worker::send(const Json& request) {
  send_message(socket_.get(), request);
  last_heartbeat_ = seconds_now();
}

bool Worker::has_answered() const { return is_readable(socket_.get(), 0); }

Json Worker::receive(double timeout) {
  for (;;) {
    StopSignals::check();
    if (!is_readable(socket_.get(), 50)) {
      if (seconds_now() - last_heartbeat_ > timeout)
        throw WorkerLost{true, fmt::format("did not end within {:g} s", timeout)};
      continue;
    }
    std::optional<Json> message = receive_message(socket_.get());
    if (!message) {
      const auto ending = process_->wait(1);
      // A batch system signals every process of a job, and that is no fault of the candidate.
      StopSignals::check();
      throw WorkerLost{false, ending ? ending->text() : "closed its channel"};
    }
    last_heartbeat_ = seconds_now();
    if (message->contains("fatal")) throw Error((*message)["status"].get<Status>(), (*message)["fatal"]);
    if (!message->is_null()) return std::move(*message);
  }
}

}  // namespace exastep::tune
