// What a warp's threads do together. It uses no settings.
#pragma once

#include "backend/gpu/kernels/arguments.hpp"

namespace exastep::cuda {

constexpr unsigned all_lanes = 0xFFFFFFFFU;

template <class Value>
EXASTEP_INLINE Value warp_sum(Value value) {
  EXASTEP_UNROLL
  for (int distance = warp_size / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(all_lanes, value, distance);
  return value;
}

}  // namespace exastep::cuda
