// cp.async (compute capability 8.0) copies from global to shared memory without a register to wait on, so a thread
// keeps several tiles on their way. It reads back only what it copied itself, and so needs no barrier.
#pragma once

#include <cuda_pipeline.h>

#include "12_vector_loads.cuh"

namespace exastep::lesson {

__global__ void async_copies(const float* values, std::size_t count, float* sums) {
  constexpr unsigned stages = 4;
  __shared__ float4 staged[stages][block_threads];
  const auto* vectors = reinterpret_cast<const float4*>(values);
  const std::size_t vector_count = count / 4;
  const auto fetch = [&](unsigned stage, std::size_t index) {
    if (index < vector_count) __pipeline_memcpy_async(&staged[stage][threadIdx.x], vectors + index, sizeof(float4));
    __pipeline_commit();  // Also if it is empty: waiting counts commits.
  };

  for (unsigned stage = 0; stage < stages; ++stage) fetch(stage, thread_in_grid() + stage * threads_in_grid());
  float sum = sum_of_rest(values, count, vector_count * 4);
  unsigned stage = 0;
  for (std::size_t index = thread_in_grid(); index < vector_count; index += threads_in_grid()) {
    __pipeline_wait_prior(stages - 1);
    sum += sum_of(staged[stage][threadIdx.x]);
    fetch(stage, index + stages * threads_in_grid());
    stage = (stage + 1) % stages;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

}  // namespace exastep::lesson
