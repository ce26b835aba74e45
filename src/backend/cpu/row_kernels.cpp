// The arithmetic of cell.hpp on whole vectors. Highway compiles this file once for each instruction set.
#include "backend/cpu/row_kernels.hpp"

#include "backend/cpu/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/row_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace exastep::cpu::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t max_lanes = 16;

template <class Real>
using Tag = hn::CappedTag<Real, max_lanes>;

/// Highway's MulAdd rounds twice where the processor has no FMA.
template <class D, class V>
HWY_INLINE V fused([[maybe_unused]] D d, V factor, V other, V addend) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(factor, other, addend);
#else
  std::array<std::array<hn::TFromD<D>, max_lanes>, 3> lanes{};
  hn::StoreU(factor, d, lanes[0].data());
  hn::StoreU(other, d, lanes[1].data());
  hn::StoreU(addend, d, lanes[2].data());
  for (std::size_t i = 0; i < hn::Lanes(d); ++i) lanes[0][i] = std::fma(lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(d, lanes[0].data());
#endif
}

template <class D>
HWY_INLINE auto load_fixed(D d, const unsigned* mask, Index index) {
  const unsigned word = mask[index >> 5] >> (index & 31);
  const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(word), static_cast<std::uint8_t>(word >> 8)};
  return hn::LoadMaskBits(d, bytes.data());
}

/// What the walls in y and z do to a row's equations.
template <class Real>
struct RowWalls {
  std::array<Real, max_sides> factor{1, 1, 1, 1, 1, 1};
  std::array<const Real*, 4> inflow{};
  std::array<const Real*, 4> leak{};
  int count = 0;

  RowWalls(const Operator<Real>& op, int dims, const Point& at) {
    for (int side = 2; side < 2 * dims; ++side) {
      const Wall<Real>& wall = op.walls[side];
      if (wall.position != at[side / 2]) continue;
      factor[side] = 0;
      factor[side ^ 1] *= wall.inner_factor;
      if (wall.inflow == nullptr) continue;
      inflow[count] = wall.inflow + index_in(wall, at.data());
      leak[count++] = wall.leak + index_in(wall, at.data());
    }
  }
};

enum class Form { averaging, uniform, varying, wall };

/// With `Plain`, no node is fixed or counted, and source and capacity are uniform.
template <class Real, int Dims, Form Kind, bool Plain>
class RowSweep {
 public:
  static Real sweep(const Operator<Real>& op, const Terms& terms, const Row<Real>& row) {
    return RowSweep(op, terms, row).run();
  }

 private:
  using V = hn::Vec<Tag<Real>>;
  static constexpr Tag<Real> d{};
  static constexpr Index lanes = hn::MaxLanes(Tag<Real>());
  static constexpr bool on_wall = Kind == Form::wall;

  /// Copies what it reads into what become registers: for all the compiler knows, a store could change the originals.
  HWY_INLINE RowSweep(const Operator<Real>& op, const Terms& terms, const Row<Real>& row)
      : source_(hn::Set(d, op.source)),
        scale_(hn::Set(d, op.scale)),
        norm_scale_(hn::Set(d, op.norm_scale)),
        axis_weight_{op.weight[0], op.weight[1], op.weight[2]},
        terms_(terms),
        centre_(row.centre),
        neighbour_{centre_ - 1, centre_ + 1, row.beside[0], row.beside[1], row.beside[2], row.beside[3]},
        weights_(row.weights),
        out_(row.out),
        sources_(op.sources),
        inverse_capacity_(op.inverse_capacity),
        held_(op.held),
        index_(index_in(op, row.at.data())),
        length_(row.length),
        counted_from_(row.counted_from),
        counted_to_(row.counted_to),
        walls_(op, on_wall ? Dims : 0, row.at) {}

  [[nodiscard]] HWY_INLINE Real run() const {
    V squares = hn::Zero(d);
#pragma GCC unroll 2
    for (Index x = 0; x < length_; x += lanes) {
      const V u = hn::LoadU(d, centre_ + x);
      V residual = !Plain && terms_.source_field ? hn::LoadU(d, sources_ + index_ + x) : source_;
      V value = Kind == Form::averaging ? averaged(x, u, residual) : balanced(x, u, residual);
      if (!Plain && terms_.held_mask) {
        const auto fixed = load_fixed(d, held_, index_ + x);
        value = hn::IfThenElse(fixed, u, value);
        residual = hn::IfThenZeroElse(fixed, residual);
      }
      hn::StoreU(value, d, out_ + x);
      if (!Plain && x < counted_to_) squares = add_squares(x, residual, squares);
    }
    return Plain ? 0 : hn::GetLane(hn::SumOfLanes(d, squares));
  }

  /// Both forms take the source in `residual`, leave the residual there, and return the new value.
  HWY_INLINE V averaged(Index x, V u, V& residual) const {
    V sum = hn::Add(hn::LoadU(d, neighbour_[1] + x), hn::LoadU(d, neighbour_[0] + x));
    sum = hn::Add(hn::Add(sum, hn::LoadU(d, neighbour_[3] + x)), hn::LoadU(d, neighbour_[2] + x));
    const V value = fused(d, hn::Set(d, Real{0.25}), sum, residual);
    residual = hn::Sub(value, u);
    return value;
  }

  HWY_INLINE V balanced(Index x, V u, V& residual) const {
    const bool varying = Kind == Form::varying || (on_wall && terms_.resistance_field);
    V diagonal = hn::Zero(d);
    if constexpr (on_wall) {
      for (int i = 0; i < walls_.count; ++i) {
        residual = hn::Add(residual, hn::LoadU(d, walls_.inflow[i] + x));
        diagonal = hn::Add(diagonal, hn::LoadU(d, walls_.leak[i] + x));
      }
      residual = fused(d, hn::Neg(diagonal), u, residual);
    }
#pragma GCC unroll 6
    for (int side = 0; side < 2 * Dims; ++side) {
      // NOLINTNEXTLINE(misc-const-correctness): it changes on a wall
      V weight = varying ? hn::LoadU(d, weights_[side] + x) : hn::Set(d, axis_weight_[side / 2]);
      if constexpr (on_wall) weight = hn::Mul(weight, hn::Set(d, walls_.factor[side]));
      diagonal = hn::Add(diagonal, weight);
      const V other = hn::LoadU(d, neighbour_[side] + x);
      residual = side % 2 == 0 ? fused(d, hn::Neg(weight), hn::Sub(u, other), residual)
                               : fused(d, weight, hn::Sub(other, u), residual);
    }
    V scale = !Plain && terms_.capacity_field ? hn::Mul(scale_, hn::LoadU(d, inverse_capacity_ + index_ + x)) : scale_;
    if (terms_.steady && (varying || on_wall))
      scale = hn::IfThenElseZero(hn::Gt(diagonal, hn::Zero(d)), hn::Div(scale_, diagonal));
    return fused(d, scale, residual, u);
  }

  [[nodiscard]] HWY_INLINE V add_squares(Index x, V residual, V squares) const {
    if (x < counted_from_) residual = hn::IfThenZeroElse(hn::FirstN(d, std::min(lanes, counted_from_ - x)), residual);
    if (x + lanes > counted_to_) residual = hn::IfThenElseZero(hn::FirstN(d, counted_to_ - x), residual);
    residual = hn::Mul(residual, norm_scale_);
    return hn::MulAdd(residual, residual, squares);
  }

  V source_;
  V scale_;
  V norm_scale_;
  std::array<Real, 3> axis_weight_;
  Terms terms_;
  const Real* centre_;
  std::array<const Real*, max_sides> neighbour_;
  std::array<const Real*, max_sides> weights_;
  Real* out_;
  const Real* sources_;
  const Real* inverse_capacity_;
  const unsigned* held_;
  Index index_;
  Index length_;
  Index counted_from_;
  Index counted_to_;
  RowWalls<Real> walls_;
};

/// Scalar code, but compiled here so that it too gets the processor's FMA.
template <class Real, int Dims>
Update<Real> wall_node(const Operator<Real>& op, const Terms& any_terms, const Row<Real>& row, Index x) {
  Terms terms = any_terms;
  terms.dims = Dims;  // A constant lets the loops over sides unroll.
  const Point at{row.at[0] + x, row.at[1], row.at[2]};
  const Index index = index_in(op, at.data());
  if (is_fixed(op, terms, index)) return {row.centre[x], 0};

  const bool varying = std::exchange(terms.resistance_field, false);
  const Material<Real> material = material_at(op, terms, index);
  Balance<Real> balance = inner_balance(op, terms, material);
  std::array<Real, max_sides> neighbours{at[0] == op.walls[0].position ? 0 : row.centre[x - 1],
                                         at[0] == op.walls[1].position ? 0 : row.centre[x + 1]};
  for (int side = 0; side < 2 * Dims; ++side) {
    if (varying) balance.weight[side] = row.weights[side][x];
    if (side >= 2) neighbours[side] = row.beside[side - 2][x];
  }
  add_walls(op, terms, at.data(), balance);
  set_scale(op, terms, material, balance);
  return update(terms, balance, row.centre[x], neighbours.data());
}

template <class Real>
void weigh_faces(const Real* resistance, Index offset, Real axis_weight, Index length, Real* weights) {
  const Tag<Real> d;
  for (Index x = 0; x < length; x += static_cast<Index>(hn::Lanes(d))) {
    const auto series = hn::Add(hn::LoadU(d, resistance + x), hn::LoadU(d, resistance + x + offset));
    hn::StoreU(hn::Mul(hn::Set(d, axis_weight), hn::Div(hn::Set(d, Real{1}), series)), d, weights + x);
  }
}

template <class Real, int Dims, Form Kind>
RowKernels<Real> kernels_of(const Terms& terms) {
  RowKernels<Real> kernels{static_cast<Index>(hn::Lanes(Tag<Real>())),
                           RowSweep<Real, Dims, Kind, true>::sweep,
                           RowSweep<Real, Dims, Kind, false>::sweep,
                           RowSweep<Real, Dims, Form::wall, false>::sweep,
                           wall_node<Real, Dims>,
                           weigh_faces<Real>};
  if (terms.source_field || terms.capacity_field) kernels.plain = kernels.inner;
  return kernels;
}

template <class Real>
void choose(const Terms& terms, RowKernels<Real>* kernels) {
  if (terms.averaging) {
    *kernels = kernels_of<Real, 2, Form::averaging>(terms);
  } else if (terms.resistance_field) {
    *kernels = terms.dims == 2 ? kernels_of<Real, 2, Form::varying>(terms) : kernels_of<Real, 3, Form::varying>(terms);
  } else {
    *kernels = terms.dims == 2 ? kernels_of<Real, 2, Form::uniform>(terms) : kernels_of<Real, 3, Form::uniform>(terms);
  }
}

void choose_f32(const Terms& terms, RowKernels<float>* kernels) { choose(terms, kernels); }
void choose_f64(const Terms& terms, RowKernels<double>* kernels) { choose(terms, kernels); }

}  // namespace
}  // namespace exastep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::cpu {

HWY_EXPORT(choose_f32);
HWY_EXPORT(choose_f64);

RowKernels<float> choose_row_kernels(const Terms& terms, float /*precision*/) {
  RowKernels<float> kernels;
  HWY_DYNAMIC_DISPATCH(choose_f32)(terms, &kernels);
  return kernels;
}

RowKernels<double> choose_row_kernels(const Terms& terms, double /*precision*/) {
  RowKernels<double> kernels;
  HWY_DYNAMIC_DISPATCH(choose_f64)(terms, &kernels);
  return kernels;
}

}  // namespace exastep::cpu
#endif
