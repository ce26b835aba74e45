#include "tools/bench/mpi/messages.hpp"

#include <numeric>

#include "tools/bench/mpi/datatype.hpp"
#include "tools/bench/timing/trial.hpp"

namespace exastep::bench {
namespace {

using Kind = Messages::Kind;

/// One thread's buffers and requests.
class Endpoint {
 public:
  Endpoint(const Communicator& group, const Messages& messages, const Case& step)
      : messages_(messages),
        step_(step),
        rank_(group.rank()),
        comm_(group.native().handle.get()),
        type_(datatype_of(step.type)),
        count_(mpi_count(step.count())),
        sends_(messages.is_sender || messages.kind != Kind::stream),
        receives_(!messages.is_sender || messages.kind != Kind::stream) {
    const Index slots = messages.buffer_for_each_message ? step.window : 1;
    for (Index slot = 0; slot < slots && sends_; ++slot) out_.emplace_back(messages.gpu, step.bytes);
    for (Index slot = 0; slot < slots * std::ssize(messages.peers) && receives_; ++slot)
      in_.emplace_back(messages.gpu, step.bytes);
    requests_.resize(messages.peers.size() * step.window * (sends_ && receives_ ? 2 : 1), MPI_REQUEST_NULL);
    if (messages.persistent) post(MPI_Recv_init, MPI_Send_init, 0);
  }
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  ~Endpoint() {
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
  }

  void prime() const {
    for (std::size_t slot = 0; slot < out_.size(); ++slot) out_[slot].fill(0, sent_by(rank_, slot));
    for (std::size_t slot = 0; slot < in_.size(); ++slot) in_[slot].fill(0, expected_in(slot).spoiled());
  }

  [[nodiscard]] Index count_wrong() const {
    Index wrong = 0;
    for (std::size_t slot = 0; slot < in_.size(); ++slot) wrong += in_[slot].count_wrong(0, expected_in(slot));
    return wrong;
  }

  void iterate(int tag) {
    if (messages_.kind == Kind::ping_pong) {
      ping_pong(tag);
      return;
    }
    const auto count = static_cast<int>(requests_.size());
    if (messages_.persistent)
      check(MPI_Startall(count, requests_.data()));
    else
      post(MPI_Irecv, MPI_Isend, tag);
    check(MPI_Waitall(count, requests_.data(), MPI_STATUSES_IGNORE));
    if (messages_.kind != Kind::stream) return;
    char acknowledgement = 0;
    for (const int peer : messages_.peers) {
      check(messages_.is_sender ? MPI_Recv(&acknowledgement, 1, MPI_CHAR, peer, tag, comm_, MPI_STATUS_IGNORE)
                                : MPI_Send(&acknowledgement, 1, MPI_CHAR, peer, tag, comm_));
    }
  }

 private:
  static void check(int code) {
    if (code != MPI_SUCCESS) check_mpi(code, "a message");
  }

  [[nodiscard]] Pattern sent_by(int rank, std::size_t slot) const {
    return Pattern::noise(step_.type, rank * step_.window + static_cast<Index>(slot), 0, step_.count());
  }

  [[nodiscard]] Pattern expected_in(std::size_t slot) const {
    const std::size_t peers = messages_.peers.size();
    return sent_by(messages_.peers[slot % peers], slot / peers);
  }

  /// Receives come first, so that messages find them waiting.
  void post(decltype(&MPI_Irecv) receive, decltype(&MPI_Isend) send, int tag) {
    auto request = requests_.begin();
    const std::vector<int>& peers = messages_.peers;
    const std::size_t stride = messages_.buffer_for_each_message ? 1 : 0;
    for (Index i = 0; i < step_.window && receives_; ++i) {
      for (std::size_t peer = 0; peer < peers.size(); ++peer) {
        check(
            receive(in_[i * stride * peers.size() + peer].at(0), count_, type_, peers[peer], tag, comm_, &*request++));
      }
    }
    for (Index i = 0; i < step_.window && sends_; ++i) {
      for (const int peer : peers) check(send(out_[i * stride].at(0), count_, type_, peer, tag, comm_, &*request++));
    }
  }

  void ping_pong(int tag) {
    const int peer = messages_.peers.front();
    for (const bool sending : {messages_.is_sender, !messages_.is_sender}) {
      if (messages_.persistent) {
        MPI_Request& request = requests_[sending ? 1 : 0];
        check(MPI_Start(&request));
        check(MPI_Wait(&request, MPI_STATUS_IGNORE));
      } else {
        check(sending ? MPI_Send(out_[0].at(0), count_, type_, peer, tag, comm_)
                      : MPI_Recv(in_[0].at(0), count_, type_, peer, tag, comm_, MPI_STATUS_IGNORE));
      }
    }
  }

  const Messages& messages_;
  Case step_;
  int rank_;
  MPI_Comm comm_;
  MPI_Datatype type_;
  int count_;
  bool sends_;
  bool receives_;
  std::vector<Buffer> out_;
  std::vector<Buffer> in_;  ///< For each slot of the window, one for each peer.
  std::vector<MPI_Request> requests_;
};

class MessagesTrial final : public Trial {
 public:
  MessagesTrial(const Communicator& group, Messages messages, const Case& step) : messages_(std::move(messages)) {
    group.agree([&] {
      for (int thread = 0; thread < messages_.own_threads && !messages_.peers.empty(); ++thread) {
        endpoints_.push_back(std::make_unique<Endpoint>(group, messages_, step));
      }
    });
    is_timed = messages_.is_sender && !messages_.peers.empty();
    const double links = group.reduced(is_timed ? static_cast<double>(messages_.peers.size()) : 0, Reduce::sum);
    legs = messages_.kind == Kind::ping_pong ? 2 : 1;
    bytes = links * static_cast<double>(step.bytes * step.window * (messages_.kind == Kind::both_ways ? 2 : 1));
  }

  void prime() override {
    for (const auto& endpoint : endpoints_) endpoint->prime();
  }

  void run(Index warmup, std::span<double> seconds) override {
    if (endpoints_.empty()) return;
    if (tags() == 1)
      time_each(warmup, seconds, is_timed, [&](Index) { endpoints_.front()->iterate(0); });
    else
      run_threads(warmup, seconds);
  }

  void run_once() override {
    std::vector<double> seconds(std::max(messages_.own_threads, messages_.peer_threads));
    run(0, seconds);
  }

  Index count_wrong() override {
    Index wrong = 0;
    for (const auto& endpoint : endpoints_) wrong += endpoint->count_wrong();
    return wrong;
  }

 private:
  /// The threads of each side take the iterations in turn, so a tag names the two that meet.
  [[nodiscard]] int tags() const { return std::lcm(messages_.own_threads, messages_.peer_threads); }

  void run_threads(Index warmup, std::span<double> seconds) {
    const int threads = messages_.own_threads;
    on_threads(threads, [&](int thread) {
      if (messages_.gpu != nullptr) messages_.gpu->queue(Lane::main).select_stream();
      for (Index i = thread; i < warmup + std::ssize(seconds); i += threads) {
        const double start = seconds_now();
        endpoints_[thread]->iterate(static_cast<int>(i % std::max(tags(), 1)));
        // The threads run side by side, and the figure is that of all together.
        if (i >= warmup) seconds[i - warmup] = (seconds_now() - start) / threads;
        if (thread == 0) show_progress(i);
      }
    });
  }

  Messages messages_;
  std::vector<std::unique_ptr<Endpoint>> endpoints_;
};

}  // namespace

std::unique_ptr<Trial> make_messages_trial(const Communicator& group, const Messages& messages, const Case& step) {
  return std::make_unique<MessagesTrial>(group, messages, step);
}

}  // namespace exastep::bench
