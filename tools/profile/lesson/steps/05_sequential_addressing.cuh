// Each round folds the upper half onto the lower, so neighbouring lanes touch neighbouring words: one in each bank.
// Half of the threads load a single float and never add anything.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

__global__ void sequential_addressing(const float* values, std::size_t count, float* sums) {
  __shared__ float tree[block_threads];
  const unsigned thread = threadIdx.x;
  tree[thread] = value_or_zero(values, count, thread_in_grid());
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (thread < half) tree[thread] += tree[thread + half];
    __syncthreads();
  }
  if (thread == 0) sums[blockIdx.x] = tree[0];
}

}  // namespace exastep::lesson
