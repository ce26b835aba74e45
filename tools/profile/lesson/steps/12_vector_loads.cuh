// Each load brings 16 bytes, and a thread starts two before it waits. That is enough to keep the memory busy.
// From here on the grid has eight times the blocks that the GPU holds, which evens out their ends.
// The array must start at a multiple of 16 bytes, as those from cudaMalloc do.
#pragma once

#include "09_shuffles.cuh"

namespace exastep::lesson {

__device__ inline float sum_of(float4 four) { return (four.x + four.y) + (four.z + four.w); }

// The elements from `first` on, which do not fill a vector or a tile.
__device__ inline float sum_of_rest(const float* values, std::size_t count, std::size_t first) {
  float sum = 0;
  for (std::size_t index = first + thread_in_grid(); index < count; index += threads_in_grid()) sum += values[index];
  return sum;
}

__device__ inline float vector_sum(const float* values, std::size_t count) {
  constexpr std::size_t tile_floats = std::size_t{2} * 4 * block_threads;
  const std::size_t tiles = count / tile_floats;
  float sum = sum_of_rest(values, count, tiles * tile_floats);
  for (std::size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const auto* vectors = reinterpret_cast<const float4*>(values + tile * tile_floats);
    sum += sum_of(vectors[threadIdx.x]) + sum_of(vectors[block_threads + threadIdx.x]);
  }
  return sum;
}

__global__ void vector_loads(const float* values, std::size_t count, float* sums) {
  const float sum = block_sum(vector_sum(values, count));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
