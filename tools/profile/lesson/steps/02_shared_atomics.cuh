// Each block gets a sum of its own in shared memory, so blocks no longer wait for each other.
// A block's threads still do: a float atomic on shared memory is a loop that retries until no other thread interfered.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

__global__ void shared_atomics(const float* values, std::size_t count, float* sums) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, value_or_zero(values, count, thread_in_grid()));
  __syncthreads();
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
