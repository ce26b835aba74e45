#include "tools/profile/inject/spool.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "mpi/launch.hpp"
namespace exastep::profile::trace {
namespace {

constexpr std::size_t longest_name = 4096;
constexpr std::size_t flush_bytes = 1 << 20;

std::atomic<bool> is_open{false};

class Spool {
 public:
  explicit Spool(int descriptor) : descriptor_(descriptor) {}

  std::uint32_t name(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    return events_ > most_events ? 0 : intern(text);
  }

  void add(EntryType type, const Event& event) {
    const std::scoped_lock lock(mutex_);
    if (events_ > most_events && type != EntryType::closed) return;
    append(type, event);
    const bool counts = type == EntryType::event || type == EntryType::push || type == EntryType::begin;
    if (counts && ++events_ > most_events) {
      const std::string text = "the trace stops at its limit of " + std::to_string(most_events) +
                               " events; trace a shorter run to see its end";
      append(EntryType::problem, {.name = intern(text)});
    }
    if (pending_.size() >= flush_bytes) write_pending();
  }

  void flush() {
    const std::scoped_lock lock(mutex_);
    write_pending();
  }

 private:
  std::uint32_t intern(std::string_view text) {
    text = text.substr(0, longest_name);
    if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
    const auto number = static_cast<std::uint32_t>(names_.size());
    numbers_.emplace(names_.emplace_back(text), number);
    append(EntryType::text, {.amount = static_cast<std::int64_t>(text.size())});
    pending_ += text;
    return number;
  }

  void append(EntryType type, const Event& event) {
    const SpoolEntry entry{type, event};
    pending_.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  }

  /// After a failure the file lacks its `closed` entry, which is how exastep learns of it.
  void write_pending() {
    for (std::string_view rest = pending_; !rest.empty() && !failed_;) {
      const ssize_t written = write(descriptor_, rest.data(), rest.size());
      failed_ = written < 0 && errno != EINTR;
      if (written > 0) rest.remove_prefix(written);
    }
    pending_.clear();
  }

  std::mutex mutex_;
  int descriptor_;
  bool failed_ = false;
  std::int64_t events_ = 0;
  std::string pending_;
  std::deque<std::string> names_;  ///< They never move, so the map's keys can point into them.
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
};

/// Never destroyed: other threads and libraries go on calling while the process exits.
Spool* the_spool = nullptr;

Event place_in_job() {
  const Launch launch = launch_by(torchrun).value_or(this_launch());  // torchrun runs inside the other launchers.
  return {.amount = launch.size, .correlation = static_cast<std::uint32_t>(launch.rank)};
}

void open_spool() {
  const char* folder = std::getenv(spool_variable);
  if (folder == nullptr) return;
  std::string path = std::string(folder) + "/XXXXXX";  // Ranks on two machines may have the same process id.
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  the_spool = new Spool(descriptor);
  Event process = place_in_job();
  process.start = now_ns();
  process.name = spool_name(program_invocation_short_name);
  process.lane = getpid();
  spool(EntryType::process, process);
  flush_spool();
  // A child has copies of the locks, perhaps held, and of what is yet to be written.
  pthread_atfork(nullptr, nullptr, [] { is_open = false; });
  is_open = true;
}

}  // namespace

bool spool_is_open() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_spool);
  return is_open;
}

std::uint32_t spool_name(std::string_view text) { return the_spool->name(text); }
void spool(EntryType type, const Event& event) { the_spool->add(type, event); }
void flush_spool() { the_spool->flush(); }

void spool_problem(std::string_view text) {
  spool(EntryType::problem, {.name = spool_name(text)});
  flush_spool();
}

std::int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace exastep::profile::trace
