#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

namespace exastep {

/// Memory that is no longer used, and waits for another request. Any thread may call.
class MemoryPool {
 public:
  struct Entry {
    std::byte* memory;
    std::size_t bytes;
  };

  /// The smallest that has that many bytes, and at most `slack` more. Its memory is null if there is none.
  [[nodiscard]] Entry take(std::size_t bytes, std::size_t slack = 0);

  /// Returns what the caller must free so that at most `limit` bytes stay: the oldest, or `memory` if it is too large.
  [[nodiscard]] std::vector<Entry> give(std::byte* memory, std::size_t bytes, std::size_t limit);
  /// The same for the oldest, until they make up that many bytes or none is left.
  [[nodiscard]] std::vector<Entry> release(std::size_t bytes = SIZE_MAX);

  [[nodiscard]] std::size_t bytes() const;

 private:
  /// The caller holds the lock.
  std::vector<Entry> trim(std::size_t limit);

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  ///< The newest first.
  std::size_t bytes_ = 0;
};

}  // namespace exastep
