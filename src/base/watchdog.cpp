#include "base/watchdog.hpp"

#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>

#include "base/error.hpp"

namespace exastep {
namespace {

std::atomic<const char*> awaited = nullptr;
std::atomic<unsigned> waits_ended = 0;
std::atomic<double> allowed_seconds = 0;

void watch(const std::stop_token& stop, int rank, double timeout_seconds, const std::string& advice) {
  // Counting ticks, not reading the clock, forgives a job that was suspended as a whole.
  constexpr std::chrono::duration<double> tick(0.125);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  double waited = 0;
  for (unsigned seen = waits_ended; !stop.stop_requested();) {
    alarm.wait_for(lock, stop, tick, [] { return false; });
    const char* what = awaited;
    const unsigned ended = waits_ended;
    waited = what != nullptr && ended == seen ? waited + tick.count() : 0;
    seen = ended;
    if (waited < timeout_seconds + allowed_seconds) continue;
    fmt::print(stderr, "exastep: rank {}: timed out after {:.0f} s in {}; {}\n", rank, waited, what, advice);
    std::_Exit(static_cast<int>(Status::failure));
  }
}

}  // namespace

Waiting::Waiting(const char* what) : outer_(awaited.exchange(what)) {}

Waiting::~Waiting() {
  awaited = outer_;
  ++waits_ended;
}

Allowance::Allowance(double seconds) : seconds_(seconds) { allowed_seconds += seconds_; }

Allowance::~Allowance() { allowed_seconds -= seconds_; }

Watchdog::Watchdog(int rank, double timeout_seconds, const std::string& advice)
    : thread_(watch, rank, timeout_seconds, advice) {}

}  // namespace exastep
