// The grid no longer grows with the array. Each thread strides through it, and a block builds its tree only once.
// This step is launched with one block for each multiprocessor, which leaves most of their warp slots empty.
#pragma once

#include "09_shuffles.cuh"

namespace exastep::lesson {

__device__ inline float strided_sum(const float* values, std::size_t count) {
  float sum = 0;
  for (std::size_t index = thread_in_grid(); index < count; index += threads_in_grid()) sum += values[index];
  return sum;
}

__global__ void grid_stride(const float* values, std::size_t count, float* sums) {
  const float sum = block_sum(strided_sum(values, count));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
