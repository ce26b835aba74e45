// The block's size is now known when compiling, so the loop's counter, tests and jumps disappear.
#pragma once

#include "07_unrolled_last_warp.cuh"

namespace exastep::lesson {

__global__ void full_unroll(const float* values, std::size_t count, float* sums) {
  __shared__ float tree[block_threads];
  const unsigned thread = threadIdx.x;
  tree[thread] = sum_of_two(values, count);
  __syncthreads();
#pragma unroll
  for (unsigned half = block_threads / 2; half > warp_lanes; half /= 2) {
    if (thread < half) tree[thread] += tree[thread + half];
    __syncthreads();
  }
  if (thread >= warp_lanes) return;
  const float sum = last_warp_sum(tree);
  if (thread == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
