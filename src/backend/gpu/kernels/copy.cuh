// Copies boxes between arrays, one for each blockIdx.y. Settings: Word.
#include "backend/gpu/kernels/arguments.hpp"
#include "settings.cuh"

namespace exastep::cuda {

extern "C" __global__ void __launch_bounds__(copy_threads)
    copy_boxes(Word* to, const Word* from, const __grid_constant__ CopyBatch batch) {
  const WordCopy& copy = batch.copies[blockIdx.y];
  const Index words = copy.extent[0] * copy.extent[1] * copy.extent[2];
  const Index threads = Index{gridDim.x} * copy_threads;
  for (Index word = Index{blockIdx.x} * copy_threads + threadIdx.x; word < words; word += threads) {
    const Index x = word % copy.extent[0];
    const Index y = word / copy.extent[0] % copy.extent[1];
    const Index z = word / copy.extent[0] / copy.extent[1];
    to[copy.to + x + y * copy.to_stride[0] + z * copy.to_stride[1]] =
        from[copy.from + x + y * copy.from_stride[0] + z * copy.from_stride[1]];
  }
}

}  // namespace exastep::cuda
