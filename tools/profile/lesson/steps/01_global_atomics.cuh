// Every thread adds its element to one word in global memory, which starts at zero.
// The L2 cache does atomics on one address one after the other, so the whole GPU queues for a single adder.
#pragma once

#include "common.cuh"

namespace exastep::lesson {

__global__ void global_atomics(const float* values, std::size_t count, float* sum) {
  const std::size_t index = thread_in_grid();
  if (index < count) atomicAdd(sum, values[index]);
}

}  // namespace exastep::lesson
