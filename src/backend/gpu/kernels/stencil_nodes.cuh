#pragma once
// One sweep of a program that masks its sides. A thread works out all that its node needs, and the caches serve the
// reads that neighbours share.

#include "backend/gpu/kernels/stencil_common.cuh"

namespace exastep::cuda {

EXASTEP_INLINE bool differ(float one, float other) { return __float_as_int(one) != __float_as_int(other); }
EXASTEP_INLINE bool differ(double one, double other) {
  return __double_as_longlong(one) != __double_as_longlong(other);
}

/// The generated code defines these. They are for nodes that are clear of all sides, of those of y and z, and of none.
/// The first takes a column of `column_height` nodes.
EXASTEP_INLINE void run_inner(const StencilPass& pass, const Bindings& bound, Index place, Index x, Index y, Index z);
EXASTEP_INLINE void run_ends(const StencilPass& pass, const Bindings& bound, Index place, Index x, Index y, Index z);
EXASTEP_INLINE void run_any(const StencilPass& pass, const Bindings& bound, Index place, Index x, Index y, Index z);

extern "C" __global__ void __launch_bounds__(stencil_node_threads, min_blocks)
    stencil_nodes(const __grid_constant__ StencilPass pass, const __grid_constant__ Bindings bound,
                  const __grid_constant__ StencilNodes work) {
  const unsigned row = blockIdx.x / work.blocks[0];
  const unsigned layer = row / work.blocks[1];
  const Index x = work.target.lo[0] + (Index{blockIdx.x - row * work.blocks[0]} << work.width_bits) +
                  (threadIdx.x & ((1U << work.width_bits) - 1));
  const Index y = work.target.lo[1] + Index{row - layer * work.blocks[1]} * (stencil_node_threads >> work.width_bits) +
                  (threadIdx.x >> work.width_bits);
  const auto is_clear = [&](int axis, Index at) { return at >= work.inner.lo[axis] && at < work.inner.hi[axis]; };
  // A warp that took both ways would pay for both.
  const bool is_clear_of_x = __all_sync(~0U, is_clear(0, x) ? 1 : 0) != 0;
  const bool is_clear_of_y = __all_sync(~0U, is_clear(1, y) ? 1 : 0) != 0;
  if (x >= work.target.hi[0] || y >= work.target.hi[1]) return;
  const Index first = work.target.lo[2] + Index{layer} * work.planes;
  // In planes from the first on.
  const auto from_first = [&](Index z) { return static_cast<int>(max(Index{0}, min(z - first, Index{work.planes}))); };
  const int count = from_first(work.target.hi[2]);
  const int first_clear = from_first(work.inner.lo[2]);
  const int clear_end = is_clear_of_y ? min(count, from_first(work.inner.hi[2])) : 0;
  Index place = pass.places.origin + x + y * pass.places.stride[1] + first * pass.places.stride[2];
  _Pragma("unroll 1") for (int plane = 0; plane < count;) {
    int taken = 1;
    if (plane < first_clear || plane >= clear_end) {
      run_any(pass, bound, place, x, y, first + plane);
    } else if (is_clear_of_x && plane + column_height <= clear_end) {
      run_inner(pass, bound, place, x, y, first + plane);
      taken = column_height;
    } else {
      run_ends(pass, bound, place, x, y, first + plane);
    }
    plane += taken;
    place += taken * pass.places.stride[2];
  }
}

}  // namespace exastep::cuda
