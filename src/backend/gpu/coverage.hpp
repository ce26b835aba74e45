// Which of the GPU's kernels serve which equations. It needs no CUDA, so that the planner can ask too.
#pragma once

#include "equation/operator.hpp"

namespace exastep::cuda {

/// Whether the strip kernel can run where no boundary or fixed node is near.
inline bool has_strips(const Signature& signature) {
  const SlotKind source = signature.slots[Coefficient::source];
  const bool takes_source = source == SlotKind::stored || source == SlotKind::expression;
  return signature.dims == 2 && signature.taps == 0 &&
         (takes_source ? signature.has_uniform_matrix() : signature.is_uniform());
}

/// Whether the walk kernel can run where no boundary is near. It unrolls all taps, so too many would take long to
/// compile.
inline bool has_walks(const Signature& signature) {
  constexpr int most_taps = 125;
  if (signature.has_fixed || signature.changing_values || !signature.is_uniform()) return false;
  return signature.taps > 0 ? signature.taps <= most_taps : signature.dims == 3;
}

/// Whether the tower kernel fuses the sweeps.
inline bool has_towers(const Signature& signature) {
  return signature.dims == 3 && signature.taps == 0 && !has_walks(signature);
}

/// Whether a pass takes every register of the GPU in one wave.
inline bool fills_gpu(const Signature& signature) {
  return has_strips(signature) || (has_walks(signature) && signature.dims == 2);
}

}  // namespace exastep::cuda
