#pragma once

#include <span>

#include "grid/box.hpp"

namespace exastep::cpu {

template <class Real>
struct RowTap {
  const Real* row;
  Real weight;
};

/// Sets out[x] to the sum of weight * row[x], for x from `first` on. `count` is a multiple of Layout::alignment.
template <class Real>
using TapRowKernel = void (*)(std::span<const RowTap<Real>> taps, Real* out, Index first, Index count);

/// For the widest instruction set of this processor. The argument's type selects the precision.
TapRowKernel<float> choose_tap_row_kernel(float);
TapRowKernel<double> choose_tap_row_kernel(double);

}  // namespace exastep::cpu
