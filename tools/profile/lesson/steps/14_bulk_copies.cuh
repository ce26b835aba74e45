// One thread asks the tensor memory accelerator (TMA, compute capability 9.0) for a whole tile. The copy counts its
// bytes off a barrier in shared memory, whose phase flips when all have arrived.
#pragma once

#include "12_vector_loads.cuh"

// Older toolkits lack parts of this header.
#define EXASTEP_HAS_BULK_COPIES (CUDART_VERSION >= 12060)
#if EXASTEP_HAS_BULK_COPIES
#include <cuda/ptx>
#endif

namespace exastep::lesson {

__global__ void bulk_copies(const float* values, std::size_t count, float* sums) {
#if __CUDA_ARCH__ >= 900 && EXASTEP_HAS_BULK_COPIES
  namespace ptx = cuda::ptx;
  constexpr unsigned stages = 2;
  constexpr unsigned tile_vectors = 4 * block_threads;
  constexpr unsigned tile_bytes = tile_vectors * sizeof(float4);
  constexpr std::size_t tile_floats = tile_bytes / sizeof(float);
  __shared__ alignas(128) float4 staged[stages][tile_vectors];
  __shared__ std::uint64_t arrived[stages];
  const std::size_t tiles = count / tile_floats;
  const auto fetch = [&](unsigned stage, std::size_t tile) {
    if (threadIdx.x != 0 || tile >= tiles) return;
    ptx::fence_proxy_async();  // The copy engine must see the barrier, and the reads of this stage, as done.
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived[stage], +tile_bytes);
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, staged[stage], values + tile * tile_floats, +tile_bytes,
                       &arrived[stage]);
  };

  for (unsigned stage = 0; stage < stages; ++stage) {
    if (threadIdx.x == 0) ptx::mbarrier_init(&arrived[stage], 1);
    fetch(stage, blockIdx.x + stage * gridDim.x);
  }
  __syncthreads();
  float sum = sum_of_rest(values, count, tiles * tile_floats);
  unsigned turn = 0;
  for (std::size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x, ++turn) {
    const unsigned stage = turn % stages;
    while (!ptx::mbarrier_try_wait_parity(&arrived[stage], turn / stages % 2)) {
    }
    for (unsigned index = threadIdx.x; index < tile_vectors; index += block_threads)
      sum += sum_of(staged[stage][index]);
    __syncthreads();
    fetch(stage, tile + stages * gridDim.x);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
#endif
}

}  // namespace exastep::lesson
