// Writes an expression's values to the source's array. A warp takes a row.
#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

extern "C" __global__ void store_source(const __grid_constant__ Operator<Real> op, const __grid_constant__ Range nodes,
                                        Real* source) {
  const auto& [lo, hi] = nodes;
  const Index row = (Index{blockIdx.x} * source_threads + threadIdx.x) / warp_size;
  Index at[3] = {lo[0] + threadIdx.x % warp_size, lo[1] + row % (hi[1] - lo[1]), lo[2] + row / (hi[1] - lo[1])};
  for (; at[0] < hi[0] && at[2] < hi[2]; at[0] += warp_size)
    source[index_in(op, at)] = slot_at(op, signature, Coefficient::source, at, 0);
}

}  // namespace exastep::cuda
