#pragma once
// The steps of conjugate gradients. They join the field, in its own precision, to the finest level.

#include "backend/multigrid/couplings.hpp"

namespace exastep::multigrid {

/// A block's equations: a node's residual, less mass * capacity * (u - anchor), is 0.
template <class Real>
struct System {
  Operator<Real> op;
  Terms terms;
  Real mass;  ///< 0 in a steady problem, which has no anchor.
  const Real* field;
  const Real* anchor;

  template <class Lanes>
  [[nodiscard]] EXASTEP_INLINE auto mass_at(const Lanes& lanes, Index index) const {
    return terms.capacity_field ? lanes.reciprocal(lanes.load(op.inverse_capacity + index)) * mass : lanes.all(mass);
  }
};

/// Makes residuals the finest level's demand. It sums their squares, and the squares of what one rounding of the field
/// would cause. `OnWalls` is for the nodes on walls; the others go faster without.
template <class Real, bool OnWalls>
struct Measure {
  static constexpr Traits traits{OnWalls ? "measure_walls" : "measure", !OnWalls, 2, 2};
  Couplings a;
  System<Real> system;
  double scale;           ///< Of the residuals, in the sum and in the demand.
  double rounding_scale;  ///< Of diagonal * field.
  float* demand;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* sums) const {
    const Index index = index_in(system.op, at);
    const auto u = lanes.load(system.field + index);
    auto residual = residual_at<Dims, Kind>(lanes, at, index);
    if (system.mass != 0) residual = residual - system.mass_at(lanes, index) * (u - lanes.load(system.anchor + index));
    auto diagonal = stencil_at<Dims, Kind>(a, lanes, at).diagonal;
    if constexpr (OnWalls) {
      for (int axis = 0; axis < Dims; ++axis) diagonal /= a.axes[axis].share[at[axis] - a.first[axis]];
    }
    const auto own = lanes.counted(lanes.where_positive(diagonal, scaled(lanes, residual, scale)));
    const auto rounding = lanes.counted(lanes.where_positive(diagonal, scaled(lanes, u, rounding_scale) * diagonal));
    lanes.store(demand + index_in(a, at), lanes.where_positive(diagonal, own * lanes.reciprocal(diagonal)));
    sums[0] = sums[0] + own * own;
    sums[1] = sums[1] + rounding * rounding;
  }

  template <class Lanes, class Values>
  static EXASTEP_INLINE auto scaled(const Lanes& lanes, Values values, double by) {
    return lanes.template convert<float>(lanes.template convert<double>(values) * by);
  }

  template <int Dims, Form Kind, class Lanes>
  [[nodiscard]] EXASTEP_INLINE auto residual_at(const Lanes& lanes, const Index* at, Index index) const {
    const Operator<Real>& op = system.op;
    if constexpr (OnWalls) {
      return update_at(op, system.terms, system.field, at).residual;
    } else {
      const Real* centre = system.field + index;
      auto sum = system.terms.source_field ? lanes.load(op.sources + index) : lanes.all(op.source);
      EXASTEP_UNROLL
      for (int side = 0; side < 2 * Dims; ++side) {
        auto inflow = (load_across(lanes, centre, op.stride, side) - lanes.load(centre)) * op.weight[side / 2];
        if (Kind != Form::separable && system.terms.resistance_field) {
          const Real* own = op.resistance + index;
          inflow = inflow * lanes.reciprocal(lanes.load(own) + load_across(lanes, own, op.stride, side));
        }
        sum = sum + inflow;
      }
      return sum;
    }
  }
};

/// With the cycle's correction z, the last direction p and the residual r, it sums z A z, p A z, r z and r p.
struct Products {
  static constexpr Traits traits{"products", true, 2, 4};
  Couplings a;
  const float* demand;
  const float* correction;
  const float* direction;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* sums) const {
    const Index index = index_in(a, at);
    const auto [z, product, diagonal] = apply<Dims, Kind>(a, lanes, at, correction);
    const auto p = lanes.load(direction + index);
    const auto r = diagonal * lanes.load(demand + index);
    sums[0] = sums[0] + lanes.counted(z * product);
    sums[1] = sums[1] + lanes.counted(p * product);
    sums[2] = sums[2] + lanes.counted(z * r);
    sums[3] = sums[3] + lanes.counted(p * r);
  }
};

/// Turns the direction, and moves the field along it.
template <class Real>
struct Advance {
  static constexpr Traits traits{"advance", true, 0, 0};
  Indexing level;
  Indexing block;
  const float* correction;
  float* direction;
  Real* field;
  float kept;  ///< Of the last direction.
  double length;

  template <class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    const Index index = index_in(level, at);
    const auto turned = lanes.load(correction + index) + lanes.load(direction + index) * kept;
    Real* u = field + index_in(block, at);
    const auto moved = lanes.load(u) + lanes.template convert<Real>(lanes.template convert<double>(turned) * length);
    lanes.store(direction + index, turned);
    lanes.store(u, moved);
  }
};

/// Sets the anchor to field + beyond * (field - anchor).
template <class Real>
struct MoveAnchor {
  static constexpr Traits traits{"move_anchor", true, 0, 0};
  Indexing block;
  const Real* field;
  Real* anchor;
  Real beyond;

  template <class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    const Index index = index_in(block, at);
    const auto u = lanes.load(field + index);
    lanes.store(anchor + index, u + (u - lanes.load(anchor + index)) * beyond);
  }
};

}  // namespace exastep::multigrid
