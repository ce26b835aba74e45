// Which of the GPU's kernels serve which equations. It needs no CUDA, so that the planner can ask too.
#pragma once

#include "equation/operator.hpp"

namespace exastep::cuda {

/// Whether the strip kernel can run where no wall or fixed node is near.
inline bool has_strips(const Terms& terms) {
  return terms.dims == 2 && terms.taps == 0 && !terms.resistance_field && !terms.capacity_field;
}

/// Whether the walk kernel can run where no wall is near. It unrolls all taps, so too many would take long to compile.
inline bool has_walks(const Terms& terms) {
  constexpr int most_taps = 125;
  if (terms.held_mask || terms.resistance_field || terms.source_field || terms.capacity_field) return false;
  return terms.taps > 0 ? terms.taps <= most_taps : terms.dims == 3;
}

/// Whether a pass takes every register of the GPU in one wave.
inline bool fills_gpu(const Terms& terms) { return has_strips(terms) || (has_walks(terms) && terms.dims == 2); }

}  // namespace exastep::cuda
