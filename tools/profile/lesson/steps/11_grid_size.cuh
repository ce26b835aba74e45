// The same code, launched with as many blocks as the GPU holds at once, as the occupancy API tells.
// Every warp slot is now taken, but each thread has only 4 bytes on their way from memory.
#pragma once

#include "10_grid_stride.cuh"

namespace exastep::lesson {

__global__ void grid_size(const float* values, std::size_t count, float* sums) {
  const float sum = block_sum(strided_sum(values, count));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
