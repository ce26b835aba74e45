// Once one warp is left, the others leave, and it needs no barrier of the block.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

// Since Volta the lanes of a warp need not run in step, so `volatile` is not enough: reads and writes take turns.
__device__ inline float last_warp_sum(float* tree) {
  const unsigned lane = threadIdx.x;
  float sum = tree[lane];
#pragma unroll
  for (unsigned half = warp_lanes; half > 0; half /= 2) {
    sum += tree[lane + half];
    __syncwarp();
    tree[lane] = sum;
    __syncwarp();
  }
  return sum;
}

__global__ void unrolled_last_warp(const float* values, std::size_t count, float* sums) {
  __shared__ float tree[block_threads];
  const unsigned thread = threadIdx.x;
  tree[thread] = sum_of_two(values, count);
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > warp_lanes; half /= 2) {
    if (thread < half) tree[thread] += tree[thread + half];
    __syncthreads();
  }
  if (thread >= warp_lanes) return;
  const float sum = last_warp_sum(tree);
  if (thread == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
