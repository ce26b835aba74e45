#include "backend/memory_pool.hpp"

#include <algorithm>

namespace exastep {

MemoryPool::Entry MemoryPool::take(std::size_t bytes, std::size_t slack) {
  const std::scoped_lock lock(mutex_);
  const auto excess = [=](const Entry& entry) { return entry.bytes < bytes ? SIZE_MAX : entry.bytes - bytes; };
  const auto found = std::ranges::min_element(entries_, {}, excess);
  if (found == entries_.end() || excess(*found) > slack) return {};
  const Entry taken = *found;
  entries_.erase(found);
  bytes_ -= taken.bytes;
  return taken;
}

std::vector<MemoryPool::Entry> MemoryPool::give(std::byte* memory, std::size_t bytes, std::size_t limit) {
  if (bytes > limit) return {{memory, bytes}};
  const std::scoped_lock lock(mutex_);
  entries_.push_front({memory, bytes});
  bytes_ += bytes;
  return trim(limit);
}

std::vector<MemoryPool::Entry> MemoryPool::release(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return trim(bytes_ - std::min(bytes, bytes_));
}

std::size_t MemoryPool::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

std::vector<MemoryPool::Entry> MemoryPool::trim(std::size_t limit) {
  constexpr std::size_t most_entries = 1024;  // Keeps a search short.
  std::vector<Entry> dropped;
  for (; bytes_ > limit || entries_.size() > most_entries; entries_.pop_back()) {
    dropped.push_back(entries_.back());
    bytes_ -= entries_.back().bytes;
  }
  return dropped;
}

}  // namespace exastep
