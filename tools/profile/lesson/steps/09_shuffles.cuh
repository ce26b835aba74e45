// Lanes read each other's registers. Shared memory holds only one word for each warp, and one barrier is left.
// A block still lives for just two loads a thread, and loads nothing while it adds, starts or ends.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

// Lane 0 gets the sum of the first `lanes`.
template <unsigned lanes = warp_lanes>
__device__ float warp_sum(float value) {
#pragma unroll
  for (unsigned half = lanes / 2; half > 0; half /= 2) value += __shfl_down_sync(0xFFFFFFFFU, value, half);
  return value;
}

// Thread 0 gets the sum.
__device__ inline float block_sum(float value) {
  constexpr unsigned warps = block_threads / warp_lanes;
  __shared__ float warp_sums[warps];
  value = warp_sum(value);
  if (threadIdx.x % warp_lanes == 0) warp_sums[threadIdx.x / warp_lanes] = value;
  __syncthreads();
  return threadIdx.x < warp_lanes ? warp_sum<warps>(warp_sums[threadIdx.x % warps]) : 0.0F;
}

__global__ void shuffles(const float* values, std::size_t count, float* sums) {
  const float sum = block_sum(sum_of_two(values, count));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
