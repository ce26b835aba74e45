#include "backend/gpu/cuda/memory_pool.hpp"

#include <algorithm>

namespace exastep::gpu {

std::byte* MemoryPool::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(entries_, bytes, &Entry::bytes);
  if (found == entries_.end()) return nullptr;
  std::byte* memory = found->memory;
  entries_.erase(found);
  bytes_ -= bytes;
  return memory;
}

std::vector<std::byte*> MemoryPool::give(std::byte* memory, std::size_t bytes, std::size_t limit) {
  if (bytes > limit) return {memory};
  const std::scoped_lock lock(mutex_);
  entries_.push_front({memory, bytes});
  bytes_ += bytes;
  return trim(limit);
}

std::vector<std::byte*> MemoryPool::take_all() {
  const std::scoped_lock lock(mutex_);
  return trim(0);
}

std::size_t MemoryPool::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

std::vector<std::byte*> MemoryPool::trim(std::size_t limit) {
  constexpr std::size_t most_entries = 1024;  // Keeps a search short.
  std::vector<std::byte*> dropped;
  for (; bytes_ > limit || entries_.size() > most_entries; entries_.pop_back()) {
    dropped.push_back(entries_.back().memory);
    bytes_ -= entries_.back().bytes;
  }
  return dropped;
}

}  // namespace exastep::gpu
