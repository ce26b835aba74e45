// What the steps share. Each step's kernel adds `count` floats and leaves one partial sum for each block in `sums`.
// All blocks have `block_threads` threads.
#pragma once

#include <cstddef>

namespace exastep::lesson {

constexpr unsigned block_threads = 256;
constexpr unsigned warp_lanes = 32;

// In 64 bits, since an array may have more than 2^32 elements.
__device__ inline std::size_t thread_in_grid() { return std::size_t{blockIdx.x} * block_threads + threadIdx.x; }
__device__ inline std::size_t threads_in_grid() { return std::size_t{gridDim.x} * block_threads; }

// The last block usually reaches past the end.
__device__ inline float value_or_zero(const float* values, std::size_t count, std::size_t index) {
  return index < count ? values[index] : 0.0F;
}

// Two elements a block's width apart, so that each of the two loads is coalesced.
__device__ inline float sum_of_two(const float* values, std::size_t count) {
  const std::size_t first = std::size_t{blockIdx.x} * 2 * block_threads + threadIdx.x;
  return value_or_zero(values, count, first) + value_or_zero(values, count, first + block_threads);
}

}  // namespace exastep::lesson
