// A user's stencil on whole vectors. Highway compiles this file once for each instruction set.
#include "backend/cpu/tap_rows.hpp"

#include <cmath>

#include "backend/cpu/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/tap_rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace exastep::cpu::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// Sums `Vectors` side by side, since each sum is a chain that waits for itself. Returns where it stopped.
template <int Vectors, class Real>
HWY_INLINE Index sum_vectors(std::span<const RowTap<Real>> taps, Real* out, Index x, Index end) {
  const hn::CappedTag<Real, 16> d;
  constexpr Index lanes = hn::MaxLanes(d);
  for (; x + Vectors * lanes <= end; x += Vectors * lanes) {
    std::array<decltype(hn::Zero(d)), Vectors> sums;
    for (auto& sum : sums) sum = hn::Zero(d);
    for (const auto& [row, weight] : taps) {
#pragma GCC unroll 8
      for (int i = 0; i < Vectors; ++i)
        sums[i] = hn::MulAdd(hn::Set(d, weight), hn::LoadU(d, row + x + i * lanes), sums[i]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < Vectors; ++i) hn::StoreU(sums[i], d, out + x + i * lanes);
  }
  return x;
}

template <class Real>
void sum_row(std::span<const RowTap<Real>> taps, Real* out, Index x, Index count) {
  const Index end = x + count;
  // Highway's MulAdd rounds twice where the processor has no FMA.
  if constexpr (HWY_NATIVE_FMA != 0) {
    x = sum_vectors<8>(taps, out, x, end);
    x = sum_vectors<3>(taps, out, x, end);
    x = sum_vectors<1>(taps, out, x, end);
  }
  for (; x < end; ++x) {
    Real sum = 0;
    for (const auto& [row, weight] : taps) sum = std::fma(weight, row[x], sum);
    out[x] = sum;
  }
}

void choose_taps(TapRowKernel<float>* f32, TapRowKernel<double>* f64) {
  *f32 = sum_row<float>;
  *f64 = sum_row<double>;
}

}  // namespace
}  // namespace exastep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::cpu {

HWY_EXPORT(choose_taps);

namespace {

std::pair<TapRowKernel<float>, TapRowKernel<double>> chosen_kernels() {
  std::pair<TapRowKernel<float>, TapRowKernel<double>> kernels;
  HWY_DYNAMIC_DISPATCH(choose_taps)(&kernels.first, &kernels.second);
  return kernels;
}

}  // namespace

TapRowKernel<float> choose_tap_row_kernel(float /*precision*/) { return chosen_kernels().first; }
TapRowKernel<double> choose_tap_row_kernel(double /*precision*/) { return chosen_kernels().second; }

}  // namespace exastep::cpu
#endif
