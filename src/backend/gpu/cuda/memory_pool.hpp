#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <vector>

namespace exastep::gpu {

/// Memory that is no longer used, and waits for a request of the same size. Any thread may call.
class MemoryPool {
 public:
  /// Null if there is none.
  [[nodiscard]] std::byte* take(std::size_t bytes);

  /// Returns what the caller must free so that at most `limit` bytes stay: the oldest, or `memory` if it is too large.
  [[nodiscard]] std::vector<std::byte*> give(std::byte* memory, std::size_t bytes, std::size_t limit);
  [[nodiscard]] std::vector<std::byte*> take_all();

  [[nodiscard]] std::size_t bytes() const;

 private:
  struct Entry {
    std::byte* memory;
    std::size_t bytes;
  };

  /// The caller holds the lock.
  std::vector<std::byte*> trim(std::size_t limit);

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  ///< The newest first.
  std::size_t bytes_ = 0;
};

}  // namespace exastep::gpu
