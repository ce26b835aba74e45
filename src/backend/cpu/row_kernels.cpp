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

/// What a row may have, each level with those before it.
enum class Extras { none, fixed_and_counted, coefficients };

/// What the compiler is to know of a signature. It is made member by member, which keeps it in registers.
template <int Dims, Form Kind, Extras With>
HWY_INLINE Signature specialised(const Signature& any) {
  Signature signature;
  signature.steady = any.steady;
  signature.has_fixed = With != Extras::none && any.has_fixed;
  EXASTEP_UNROLL
  for (int i = 0; i < coefficient_count; ++i)
    signature.slots.values[i] = With == Extras::coefficients ? any.slots.values[i] : SlotKind::none;
  signature.dims = Dims;
  signature.averaging = Kind == Form::averaging;
  if constexpr (Kind != Form::boundary)
    signature.slots[Coefficient::conductivity] = Kind == Form::varying ? SlotKind::stored : SlotKind::none;
  return signature;
}

template <class Real, int Dims, Form Kind, Extras With>
HWY_FLATTEN Real sweep_row(const Operator<Real>& op, const Signature& any, const Row<Real>& given) {
  using V = Vector<Real>;
  // Copies become registers. For all the compiler knows, a store could change the originals.
  const Signature signature = specialised<Dims, Kind, With>(any);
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
    if (With == Extras::none || x >= row.counted_to) continue;
    auto counted = (residual * norm_scale).raw;
    if (x < row.counted_from)
      counted = hn::IfThenZeroElse(hn::FirstN(V::tag, std::min(V::lanes, row.counted_from - x)), counted);
    if (x + V::lanes > row.counted_to) counted = hn::IfThenElseZero(hn::FirstN(V::tag, row.counted_to - x), counted);
    squares = hn::MulAdd(counted, counted, squares);
  }
  return With == Extras::none ? 0 : hn::GetLane(hn::SumOfLanes(V::tag, squares));
}

/// Scalar code, but compiled here so that it too gets the processor's FMA.
template <class Real, int Dims>
HWY_FLATTEN Update<Real> boundary_node(const Operator<Real>& op, const Signature& any, const Row<Real>& row, Index x) {
  const Signature signature = specialised<Dims, Form::boundary, Extras::coefficients>(any);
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

template <class Real>
void look_up(const Slot<Real>& slot, Index first, Index length, Real* values) {
  using V = Vector<Real>;
  const unsigned char* materials = slot.materials + first;
  if (slot.table_size > V::lanes) {
    std::transform(materials, materials + length, values,
                   [table = slot.values](int material) { return table[material]; });
    return;
  }
  const auto table = V::load(slot.values).raw;
  const hn::RebindToSigned<typename V::Tag> wide;
  for (Index x = 0; x < length; x += V::lanes) {
    const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, typename V::Tag>(), materials + x);
    const auto numbers = hn::PromoteTo(hn::Rebind<std::int32_t, typename V::Tag>(), bytes);
    if constexpr (sizeof(Real) == 4) {
      V(hn::TableLookupLanes(table, hn::IndicesFromVec(V::tag, numbers))).store(values + x);
    } else {
      V(hn::TableLookupLanes(table, hn::IndicesFromVec(V::tag, hn::PromoteTo(wide, numbers)))).store(values + x);
    }
  }
}

template <class Real>
void scale(const double* __restrict from, double times, double factor, Index length, Real* __restrict to) {
  for (Index x = 0; x < length; ++x) to[x] = static_cast<Real>(from[x] * times * factor);
}

template <class Real, int Dims, Form Kind>
RowKernels<Real> kernels_of(const Signature& signature) {
  Signature of_nodes = signature;
  of_nodes.slots[Coefficient::conductivity] = SlotKind::none;
  const bool is_bare = of_nodes.is_uniform() && !signature.has_interior_sinks();
  of_nodes.slots[Coefficient::source] = SlotKind::none;
  const bool has_only_source = of_nodes.is_uniform() && !signature.has_interior_sinks();
  const auto general = sweep_row<Real, Dims, Kind, Extras::coefficients>;
  return {Vector<Real>::lanes,
          is_bare ? sweep_row<Real, Dims, Kind, Extras::none> : general,
          has_only_source ? sweep_row<Real, Dims, Kind, Extras::none> : general,
          is_bare ? sweep_row<Real, Dims, Kind, Extras::fixed_and_counted> : general,
          sweep_row<Real, Dims, Form::boundary, Extras::coefficients>,
          boundary_node<Real, Dims>,
          weigh_faces<Real>,
          look_up<Real>,
          scale<Real>};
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
