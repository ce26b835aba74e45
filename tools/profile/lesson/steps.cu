// How each step is launched. The kernels themselves are in steps/.
#include <algorithm>
#include <cub/device/device_reduce.cuh>

#include "steps/01_global_atomics.cuh"
#include "steps/02_shared_atomics.cuh"
#include "steps/03_interleaved_tree.cuh"
#include "steps/04_no_divergence.cuh"
#include "steps/05_sequential_addressing.cuh"
#include "steps/06_add_on_load.cuh"
#include "steps/07_unrolled_last_warp.cuh"
#include "steps/08_full_unroll.cuh"
#include "steps/09_shuffles.cuh"
#include "steps/10_grid_stride.cuh"
#include "steps/11_grid_size.cuh"
#include "steps/12_vector_loads.cuh"
#include "steps/13_async_copies.cuh"
#include "steps/14_bulk_copies.cuh"
#include "steps/15_cluster_memory.cuh"
#include "tools/profile/lesson/steps.hpp"

namespace exastep::lesson {

// Adds up the partial sums that a step leaves.
__global__ void fold(const float* values, std::size_t count, float* sums) {
  const float sum = block_sum(vector_sum(values, count));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

namespace {

using Kernel = void (*)(const float*, std::size_t, float*);
using Queue = std::function<void(const Arrays&)>;

// More than a fixed grid's partial sums, and than CUB's scratch space, on any GPU.
constexpr std::size_t spare_floats = std::size_t{1} << 20;

std::size_t divided_up(std::size_t count, std::size_t by) { return (count + by - 1) / by; }

void launch(Kernel kernel, std::size_t blocks, const float* values, std::size_t count, float* sums,
            unsigned cluster = 1) {
  cudaLaunchAttribute clustering{};
  clustering.id = cudaLaunchAttributeClusterDimension;
  clustering.val.clusterDim = {cluster, 1, 1};
  cudaLaunchConfig_t shape{};
  shape.gridDim = dim3(blocks);
  shape.blockDim = dim3(block_threads);
  shape.attrs = &clustering;
  shape.numAttrs = cluster > 1 ? 1 : 0;
  check(cudaLaunchKernelEx(&shape, kernel, values, count, sums), "launch a kernel");
}

void sum_in_passes(Kernel kernel, std::size_t blocks, const Arrays& arrays, unsigned cluster = 1) {
  constexpr std::size_t folded_by_block = 16384;
  launch(kernel, blocks, arrays.values, arrays.count, arrays.scratch, cluster);
  float* partial = arrays.scratch;
  std::size_t count = blocks / cluster;
  while (count > folded_by_block) {
    float* next = partial + divided_up(count, 4) * 4;  // Vector loads need multiples of 16 bytes.
    launch(fold, divided_up(count, folded_by_block), partial, count, next);
    partial = next;
    count = divided_up(count, folded_by_block);
  }
  launch(fold, 1, partial, count, arrays.sum);
}

/// As many blocks as it takes for each thread to get so many elements.
Queue growing_grid(Kernel kernel, std::size_t elements_a_thread) {
  return [=](const Arrays& arrays) {
    sum_in_passes(kernel, divided_up(arrays.count, elements_a_thread * block_threads), arrays);
  };
}

Queue fixed_grid(Kernel kernel, std::size_t blocks, unsigned cluster = 1) {
  return [=](const Arrays& arrays) { sum_in_passes(kernel, divided_up(blocks, cluster) * cluster, arrays, cluster); };
}

/// How many blocks the whole GPU holds at once.
std::size_t resident_blocks(Kernel kernel) {
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, block_threads, 0), "load the lesson's kernels");
  return static_cast<std::size_t>(each) * attribute(cudaDevAttrMultiProcessorCount);
}

/// Several times what the GPU holds, so that multiprocessors which get their data sooner take more of the blocks.
Queue several_waves(Kernel kernel, unsigned cluster = 1) {
  constexpr std::size_t waves = 8;
  return fixed_grid(kernel, waves * resident_blocks(kernel), cluster);
}

void sum_with_global_atomics(const Arrays& arrays) {
  check(cudaMemsetAsync(arrays.sum, 0, sizeof(float)), "clear the sum");
  launch(global_atomics, divided_up(arrays.count, block_threads), arrays.values, arrays.count, arrays.sum);
}

void sum_with_cub(const Arrays& arrays) {
  std::size_t bytes = spare_floats * sizeof(float);
  check(cub::DeviceReduce::Sum(arrays.scratch, bytes, arrays.values, arrays.sum, arrays.count), "run CUB");
}

/// The code that this GPU runs may have been compiled for an older one.
std::string obstacle_below(int major, Kernel kernel) {
  std::string needed = "needs compute capability " + std::to_string(major) + ".0";
  if (attribute(cudaDevAttrComputeCapabilityMajor) < major) return needed;
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel), "load the lesson's kernels");
  return compiled.ptxVersion < 10 * major ? needed + " in CMAKE_CUDA_ARCHITECTURES" : "";
}

}  // namespace

std::size_t scratch_floats(std::size_t count) { return 2 * divided_up(count, block_threads) + spare_floats; }

std::vector<ReadyStep> ready_steps() {
  const std::string bulk_obstacle =
      EXASTEP_HAS_BULK_COPIES ? obstacle_below(9, bulk_copies) : "needs a build with CUDA 12.6";
  return {
      {{"global_atomics", "one atomic on global memory for each element"}, sum_with_global_atomics},
      {{"shared_atomics", "atomics on a sum in shared memory"}, growing_grid(shared_atomics, 1)},
      {{"interleaved_tree", "a tree in place of atomics"}, growing_grid(interleaved_tree, 1)},
      {{"no_divergence", "neighbouring threads do the work"}, growing_grid(no_divergence, 1)},
      {{"sequential_addressing", "neighbouring threads, neighbouring words"}, growing_grid(sequential_addressing, 1)},
      {{"add_on_load", "two loads a thread"}, growing_grid(add_on_load, 2)},
      {{"unrolled_last_warp", "no barriers for the last warp"}, growing_grid(unrolled_last_warp, 2)},
      {{"full_unroll", "no loop"}, growing_grid(full_unroll, 2)},
      {{"shuffles", "registers in place of shared memory"}, growing_grid(shuffles, 2)},
      {{"grid_stride", "a loop over the array, one block an SM"},
       fixed_grid(grid_stride, attribute(cudaDevAttrMultiProcessorCount))},
      {{"grid_size", "as many blocks as the GPU holds"}, fixed_grid(grid_size, resident_blocks(grid_size))},
      {{"vector_loads", "16 bytes a load"}, several_waves(vector_loads)},
      {{"async_copies", "cp.async into shared memory", obstacle_below(8, async_copies)}, several_waves(async_copies)},
      {{"bulk_copies", "TMA copies whole tiles", bulk_obstacle}, several_waves(bulk_copies)},
      {{"cluster_memory", "blocks meet in distributed shared memory", obstacle_below(9, cluster_memory)},
       several_waves(cluster_memory, cluster_blocks)},
      {{"cub", "cub::DeviceReduce::Sum, to compare"}, sum_with_cub},
  };
}

}  // namespace exastep::lesson
