#pragma once

#include <cstdint>
#include <deque>
#include <mutex>

namespace exastep {

/// Keeps the phases that begin while it exists. There may be one at a time, and it must outlive those phases.
class PhaseLog {
 public:
  struct Entry {
    const char* name;
    std::uint32_t thread;
    std::int64_t start_ns;  ///< Since 1970, so that ranks can be compared.
    std::int64_t end_ns;
  };

  explicit PhaseLog(std::size_t most);
  PhaseLog(const PhaseLog&) = delete;
  PhaseLog& operator=(const PhaseLog&) = delete;
  ~PhaseLog();

  [[nodiscard]] std::int64_t start_ns() const { return start_ns_; }
  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool is_full() const { return entries_.size() >= most_; }

 private:
  friend class Phase;

  std::size_t most_;
  std::int64_t start_ns_;
  std::mutex mutex_;
  std::deque<Entry> entries_;  ///< They never move, so a phase can point at its own.
};

/// A named stretch of the run: an NVTX range in a build with CUDA, and an entry of the log if there is one.
class Phase {
 public:
  /// `name` must last, as a literal does.
  explicit Phase(const char* name);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

 private:
  PhaseLog::Entry* entry_ = nullptr;
};

}  // namespace exastep
