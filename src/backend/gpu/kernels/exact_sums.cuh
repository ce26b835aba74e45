// Sums without rounding, from each thread's Expansion to the digits in memory.
#pragma once

#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

/// Seldom needed, so it is kept out of the loops.
__device__ __noinline__ inline void spill(Digits* sum, double rest) {
  const ExactTerm term(rest);
  EXASTEP_UNROLL
  for (int i = 0; i < 3; ++i) {
    if (term.parts[i] != 0) atomicAdd(sum->each + term.first + i, static_cast<unsigned long long>(term.parts[i]));
  }
}

EXASTEP_INLINE void add_term(Expansion<double>& front, double term, Digits* sum) {
  front.add(term, [&](double rest) { spill(sum, rest); });
}

/// Every thread of a warp calls this. They join their fronts first, so that few atomic additions meet.
EXASTEP_INLINE void flush(Expansion<double> front, Digits* sum) {
  const unsigned lane = threadIdx.x % warp_size;
#pragma unroll 1
  for (unsigned distance = warp_size / 2; distance > 0; distance /= 2) {
    const double high = __shfl_xor_sync(all_lanes, front.high, distance);
    const double low = __shfl_xor_sync(all_lanes, front.low, distance);
    if (lane >= distance) continue;
    add_term(front, high, sum);
    add_term(front, low, sum);
  }
  if (lane == 0 && front.high != 0) spill(sum, front.high);
  if (lane == 0 && front.low != 0) spill(sum, front.low);
}

}  // namespace exastep::cuda
