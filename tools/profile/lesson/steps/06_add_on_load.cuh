// Each thread loads two elements and adds them: twice the bytes in flight, and half as many trees.
// In the last five rounds, seven of the eight warps still do nothing but wait at barriers.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

__global__ void add_on_load(const float* values, std::size_t count, float* sums) {
  __shared__ float tree[block_threads];
  const unsigned thread = threadIdx.x;
  tree[thread] = sum_of_two(values, count);
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (thread < half) tree[thread] += tree[thread + half];
    __syncthreads();
  }
  if (thread == 0) sums[blockIdx.x] = tree[0];
}

}  // namespace exastep::lesson
