// The same tree, but the first threads of the block do the work, so that a warp is either busy or idle as a whole.
// Its lanes now touch words that lie 2, 4, 8 ... apart, which fall into the same few of shared memory's 32 banks.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

__global__ void no_divergence(const float* values, std::size_t count, float* sums) {
  __shared__ float tree[block_threads];
  const unsigned thread = threadIdx.x;
  tree[thread] = value_or_zero(values, count, thread_in_grid());
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    const unsigned index = 2 * step * thread;
    if (index < blockDim.x) tree[index] += tree[index + step];
    __syncthreads();
  }
  if (thread == 0) sums[blockIdx.x] = tree[0];
}

}  // namespace exastep::lesson
