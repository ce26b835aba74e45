#include "base/phase.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>

#ifdef EXASTEP_WITH_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace exastep {
namespace {

std::atomic<PhaseLog*> the_log{nullptr};

/// The wall clock is read once, so that setting it disturbs no phase.
std::int64_t now_ns() {
  using std::chrono::steady_clock;
  static const auto offset =
      std::chrono::system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
  return std::chrono::nanoseconds(steady_clock::now().time_since_epoch() + offset).count();
}

}  // namespace

PhaseLog::PhaseLog(std::size_t most) : most_(most), start_ns_(now_ns()) { the_log = this; }
PhaseLog::~PhaseLog() { the_log = nullptr; }

Phase::Phase(const char* name) {
#ifdef EXASTEP_WITH_NVTX
  nvtxRangePushA(name);
#endif
  PhaseLog* log = the_log;
  if (log == nullptr) return;
  thread_local const std::uint32_t thread = gettid();
  const std::scoped_lock lock(log->mutex_);
  if (!log->is_full()) entry_ = &log->entries_.emplace_back(PhaseLog::Entry{name, thread, now_ns(), 0});
}

Phase::~Phase() {
  if (entry_ != nullptr) entry_->end_ns = now_ns();
#ifdef EXASTEP_WITH_NVTX
  nvtxRangePop();
#endif
}

}  // namespace exastep
