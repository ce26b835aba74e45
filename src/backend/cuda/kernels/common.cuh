// Pieces that the sweep kernels share. The generated "settings.cuh" defines Real, terms, measure and min_blocks.
#pragma once

#include "backend/cuda/kernels/arguments.hpp"
#include "settings.cuh"

namespace exastep::cuda {

constexpr unsigned all_lanes = 0xFFFFFFFFU;

/// Neighbouring nodes that move in one 16-byte access.
struct alignas(16) Packet {
  static constexpr int size = 16 / sizeof(Real);
  Real node[size];
};

/// For arrays that the running kernel does not write.
EXASTEP_INLINE Packet load_packet(const Real* from) {
  const uint4 bits = __ldg(reinterpret_cast<const uint4*>(from));
  return reinterpret_cast<const Packet&>(bits);
}

EXASTEP_INLINE void store_packet(Real* to, const Packet& packet) { *reinterpret_cast<Packet*>(to) = packet; }

EXASTEP_INLINE bool spans(const Range& range, int axis, Index position) {
  return range.lo[axis] <= position && position < range.hi[axis];
}

EXASTEP_INLINE bool contains(const Range& range, const Index* at) {
  return spans(range, 0, at[0]) && spans(range, 1, at[1]) && spans(range, 2, at[2]);
}

EXASTEP_INLINE Real add_square(const Operator<Real>& op, Real residual, Real sum) {
  const Real scaled = terms.scaled_norm ? residual * op.norm_scale : residual;
  return fused(scaled, scaled, sum);
}

template <class Value>
EXASTEP_INLINE Value warp_sum(Value value) {
  EXASTEP_UNROLL
  for (int distance = warp_size / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(all_lanes, value, distance);
  return value;
}

/// Sums squared residuals over a block, then over the pass.
template <int Warps>
struct BlockSums {
  Real of_warp[max_fused_sweeps][Warps];

  /// Every lane of every warp calls this once for each sweep.
  EXASTEP_INLINE void add(int sweep, Real squares) {
    squares = warp_sum(squares);
    if (threadIdx.x % warp_size == 0) of_warp[sweep][threadIdx.x / warp_size] = squares;
  }

  /// Every thread calls this last. Writing the totals to the host from here saves a copy and a fill in each pass.
  EXASTEP_INLINE void publish(const PassArguments<Real>& pass) {
    __syncthreads();
    const int sweep = static_cast<int>(threadIdx.x);
    if (sweep >= warp_size) return;
    if (sweep < pass.sweeps) {
      double sum = 0;
      for (int warp = 0; warp < Warps; ++warp) sum += of_warp[sweep][warp];
      atomicAdd(&pass.tally->sums[sweep], sum);
    }
    __threadfence();
    __syncwarp();
    const bool is_last = sweep == 0 && atomicInc(&pass.tally->finished_blocks, pass.blocks - 1) == pass.blocks - 1;
    if (__any_sync(all_lanes, is_last) != 0 && sweep < pass.sweeps) {
      __threadfence();
      auto* total = reinterpret_cast<unsigned long long*>(&pass.tally->sums[sweep]);
      pass.squares[sweep] = __longlong_as_double(static_cast<long long>(atomicExch(total, 0)));
    }
  }
};

}  // namespace exastep::cuda
