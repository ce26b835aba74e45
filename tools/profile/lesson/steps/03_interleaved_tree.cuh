// A tree needs no atomics: in each round, every other remaining thread adds its neighbour's value.
// The threads that work are scattered, so every warp runs each round, and its slow remainder, for ever fewer lanes.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

__global__ void interleaved_tree(const float* values, std::size_t count, float* sums) {
  __shared__ float tree[block_threads];
  const unsigned thread = threadIdx.x;
  tree[thread] = value_or_zero(values, count, thread_in_grid());
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    if (thread % (2 * step) == 0) tree[thread] += tree[thread + step];
    __syncthreads();
  }
  if (thread == 0) sums[blockIdx.x] = tree[0];
}

}  // namespace exastep::lesson
