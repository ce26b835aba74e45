// The blocks of a cluster (compute capability 9.0) can reach each other's shared memory. The first block collects the
// others' sums, so only one partial sum for each cluster goes to global memory.
#pragma once

#include <cooperative_groups.h>

#include "12_vector_loads.cuh"

namespace exastep::lesson {

constexpr unsigned cluster_blocks = 2;

__global__ void cluster_memory(const float* values, std::size_t count, float* sums) {
#if __CUDA_ARCH__ >= 900
  const cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  __shared__ float own_sum;
  const float sum = block_sum(vector_sum(values, count));
  if (threadIdx.x == 0) own_sum = sum;
  cluster.sync();
  if (cluster.block_rank() == 0 && threadIdx.x == 0) {
    float total = 0;
    for (unsigned block = 0; block < cluster_blocks; ++block) total += *cluster.map_shared_rank(&own_sum, block);
    sums[blockIdx.x / cluster_blocks] = total;
  }
  cluster.sync();  // A block's shared memory ends with it, so none may leave before the first has read.
#endif
}

}  // namespace exastep::lesson
