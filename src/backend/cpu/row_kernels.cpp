// The operator on whole vectors. Highway compiles this file once for each instruction set.
#include "backend/cpu/row_kernels.hpp"

#include "backend/cpu/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/row_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "backend/cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace exastep::cpu::HWY_NAMESPACE {
namespace {
enum class Form { averaging, uniform, varying, boundary };

/// What the compiler is to know of a signature. With `Plain`, no node is fixed and none has coefficients of its own.
template <int Dims, Form Kind, bool Plain>
HWY_INLINE Signature specialised(Signature signature) {
  if constexpr (Plain) signature = {.steady = signature.steady};
  signature.dims = Dims;
  signature.averaging = Kind == Form::averaging;
  if constexpr (Kind != Form::boundary)
    signature.slots[Coefficient::conductivity] = Kind == Form::varying ? SlotKind::stored : SlotKind::none;
  return signature;
}

/// With `Plain`, no residual is counted either.
template <class Real, int Dims, Form Kind, bool Plain>
HWY_FLATTEN Real sweep_row(const Operator<Real>& op, const Signature& any, const Row<Real>& given) {
  using V = Vector<Real>;
  // Copies become registers. For all the compiler knows, a store could change the originals.
  const Signature signature = specialised<Dims, Kind, Plain>(any);
  const Uniforms<Real> uniforms = op;  // NOLINT(performance-unnecessary-copy-initialization)
  const ByCoefficient<Real> constants = constants_of<Real>(op);
  const Row<Real> row = given;  // NOLINT(performance-unnecessary-copy-initialization)
  const std::array neighbours{row.centre - 1, row.centre + 1, row.beside[0],
                              row.beside[1],  row.beside[2],  row.beside[3]};
  const unsigned* const fixed_bits = op.fixed;
  const Index first = index_in(op, row.at.data());
  const V norm_scale(op.norm_scale);

  auto squares = hn::Zero(V::tag);
#pragma GCC unroll 2
  for (Index x = 0; x < row.length; x += V::lanes) {
    const ByCoefficient<V> coefficients = node_coefficients<V>([&](Coefficient which) {
      return signature.varies(which) ? V::load(row.coefficients[which] + x) : V(constants[which]);
    });
    NodeEquation<V> equation =
        interior_equation(uniforms, signature, coefficients, [&](int side) { return V::load(row.weights[side] + x); });
    if constexpr (Kind == Form::boundary) {
      const auto load = [&](const Real* terms) { return V::load(terms + x); };
      add_boundaries(op, signature, row.at.data(), equation, load, 2);
    }
    set_scale(uniforms, signature, equation);
    const V u = V::load(row.centre + x);
    auto [value, residual] = update(signature, equation, u, [&](int side) { return V::load(neighbours[side] + x); });
    if (signature.has_fixed) {
      const unsigned word = fixed_bits[(first + x) >> 5] >> ((first + x) & 31);
      const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(word), static_cast<std::uint8_t>(word >> 8)};
      const auto fixed = hn::LoadMaskBits(V::tag, bytes.data());
      value.raw = hn::IfThenElse(fixed, u.raw, value.raw);
      residual.raw = hn::IfThenZeroElse(fixed, residual.raw);
    }
    value.store(row.out + x);
    if (Plain || x >= row.counted_to) continue;
    auto counted = (residual * norm_scale).raw;
    if (x < row.counted_from)
      counted = hn::IfThenZeroElse(hn::FirstN(V::tag, std::min(V::lanes, row.counted_from - x)), counted);
    if (x + V::lanes > row.counted_to) counted = hn::IfThenElseZero(hn::FirstN(V::tag, row.counted_to - x), counted);
    squares = hn::MulAdd(counted, counted, squares);
  }
  return Plain ? 0 : hn::GetLane(hn::SumOfLanes(V::tag, squares));
}

/// Scalar code, but compiled here so that it too gets the processor's FMA.
template <class Real, int Dims>
HWY_FLATTEN Update<Real> boundary_node(const Operator<Real>& op, const Signature& any, const Row<Real>& row, Index x) {
  const Signature signature = specialised<Dims, Form::boundary, false>(any);
  const Point at{row.at[0] + x, row.at[1], row.at[2]};
  if (is_fixed(op, signature, index_in(op, at.data()))) return {row.centre[x], 0};
  const ByCoefficient<Real> coefficients = node_coefficients<Real>([&](Coefficient which) {
    return signature.varies(which) ? row.coefficients[which][x] : op.slots[which].constant;
  });
  NodeEquation<Real> equation =
      interior_equation(op, signature, coefficients, [&](int side) { return row.weights[side][x]; });
  add_boundaries(op, signature, at.data(), equation);
  set_scale(op, signature, equation);
  return update(signature, equation, row.centre[x], [&](int side) -> Real {
    if (side >= 2) return row.beside[side - 2][x];
    return at[0] == op.boundaries[side].position ? 0 : row.centre[side == 0 ? x - 1 : x + 1];
  });
}

template <class Real>
HWY_FLATTEN void weigh_faces(const Real* resistance, const Real* other, Real axis_weight, Index length, Real* weights) {
  using V = Vector<Real>;
  for (Index x = 0; x < length; x += V::lanes)
    face_weight(V(axis_weight), V::load(resistance + x), V::load(other + x)).store(weights + x);
}

template <class Real, int Dims, Form Kind>
RowKernels<Real> kernels_of(const Signature& signature) {
  const auto inner = sweep_row<Real, Dims, Kind, false>;
  Signature of_nodes = signature;
  of_nodes.slots[Coefficient::conductivity] = SlotKind::none;
  return {Vector<Real>::lanes,
          of_nodes.is_uniform() && !signature.has_interior_sinks() ? sweep_row<Real, Dims, Kind, true> : inner,
          inner,
          sweep_row<Real, Dims, Form::boundary, false>,
          boundary_node<Real, Dims>,
          weigh_faces<Real>};
}

template <class Real>
void choose(const Signature& signature, RowKernels<Real>* kernels) {
  const bool flat = signature.dims == 2;
  if (signature.averaging) {
    *kernels = kernels_of<Real, 2, Form::averaging>(signature);
  } else if (signature.varies(Coefficient::conductivity)) {
    *kernels = flat ? kernels_of<Real, 2, Form::varying>(signature) : kernels_of<Real, 3, Form::varying>(signature);
  } else {
    *kernels = flat ? kernels_of<Real, 2, Form::uniform>(signature) : kernels_of<Real, 3, Form::uniform>(signature);
  }
}

void choose_f32(const Signature& signature, RowKernels<float>* kernels) { choose(signature, kernels); }
void choose_f64(const Signature& signature, RowKernels<double>* kernels) { choose(signature, kernels); }

}  // namespace
}  // namespace exastep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::cpu {

HWY_EXPORT(choose_f32);
HWY_EXPORT(choose_f64);

RowKernels<float> choose_row_kernels(const Signature& signature, float /*precision*/) {
  RowKernels<float> kernels;
  HWY_DYNAMIC_DISPATCH(choose_f32)(signature, &kernels);
  return kernels;
}

RowKernels<double> choose_row_kernels(const Signature& signature, double /*precision*/) {
  RowKernels<double> kernels;
  HWY_DYNAMIC_DISPATCH(choose_f64)(signature, &kernels);
  return kernels;
}

}  // namespace exastep::cpu
#endif
