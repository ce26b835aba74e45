#pragma once
// The steps of conjugate gradients. They join the field, in its own precision, to the finest level.

#include "backend/multigrid/couplings.hpp"

namespace exastep::multigrid {

/// A block's equations: a node's residual, less mass * capacity * (u - anchor), is 0.
template <class Real>
struct System {
  Operator<Real> op;
  Signature signature;
  Real mass;  ///< 0 in a steady problem, which has no anchor.
  const Real* field;
  const Real* anchor;
  /// Null unless the field is compensated: the solution is then field + low, with twice the digits.
  const Real* low;

  /// Of a node with what the capacity's slot holds.
  template <class Lanes, class Values>
  [[nodiscard]] EXASTEP_INLINE Values mass_of(const Lanes& lanes, Values inverse_capacity) const {
    return signature.varies(Coefficient::capacity) ? lanes.reciprocal(inverse_capacity) * mass : lanes.all(mass);
  }
};

/// In f32.
template <class Lanes, class Values>
EXASTEP_INLINE auto scaled(const Lanes& lanes, Values values, double by) {
  return lanes.template convert<float>(lanes.template convert<double>(values) * by);
}

/// Makes residuals the finest level's right-hand side. It sums their squares, and the squares of what one rounding of
/// the field would cause. `General` takes any node, one by one. Without it, none lies on a boundary and all slots that
/// vary are stored or have materials.
template <class Real, bool General>
struct Measure {
  static constexpr Traits traits{General ? "measure_general" : "measure", !General, grid_forms, 2};
  Couplings a;
  System<Real> system;
  double scale;           ///< Of the residuals, in the sum and in the right-hand side.
  double rounding_scale;  ///< Of diagonal * field.
  float* rhs;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* sums) const {
    const Index index = index_in(system.op, at);
    const auto u = lanes.load(system.field + index);
    const auto residual = residual_at<Dims, Kind>(lanes, at, index);
    auto diagonal = stencil_at<Dims, Kind>(a, lanes, at).diagonal;
    if constexpr (General) {
      for (int axis = 0; axis < Dims; ++axis) diagonal /= a.axes[axis].share[at[axis] - a.first[axis]];
    }
    const auto own = lanes.counted(lanes.where_positive(diagonal, scaled(lanes, residual, scale)));
    const auto rounding = lanes.counted(lanes.where_positive(diagonal, scaled(lanes, u, rounding_scale) * diagonal));
    lanes.store(rhs + index_in(a, at), lanes.where_positive(diagonal, own * lanes.reciprocal(diagonal)));
    sums[0] = sums[0] + own * own;
    sums[1] = sums[1] + rounding * rounding;
  }

  template <int Dims, Form Kind, class Lanes>
  [[nodiscard]] EXASTEP_INLINE auto residual_at(const Lanes& lanes, const Index* at, Index index) const {
    const Operator<Real>& op = system.op;
    Signature signature = system.signature;
    signature.dims = Dims;
    signature.on_faces = Kind == Form::stored;
    if constexpr (Kind == Form::separable) {
      // Only the source can vary then. A GPU needs a fifth fewer registers if it knows that.
      signature.slots = {{SlotKind::none, SlotKind::none, signature.slots[Coefficient::source], SlotKind::constant}};
    }
    const Real* u = system.field + index;
    const auto less_mass = [&](auto sum, auto inverse_capacity) EXASTEP_LAMBDA {
      if (system.mass == 0) return sum;
      return sum - system.mass_of(lanes, inverse_capacity) * (lanes.load(u) - lanes.load(system.anchor + index));
    };
    if constexpr (General) {
      const NodeEquation<Real> equation = equation_at(op, signature, at);
      return less_mass(system.low == nullptr
                           ? residual_of<Unfused>(signature, equation, *u, Neighbours<Real, Real>{u, op.stride})
                           : NodeInflows<Real>{op, equation, at, u, system.low + index}.total(signature),
                       equation.coefficients[Coefficient::capacity]);
    } else {
      using Values = decltype(lanes.load(u));
      // Calls `load` with the array of a slot that varies, from this node on.
      const auto with_array = [&](Coefficient which, auto load) EXASTEP_LAMBDA {
        const Slot<Real>& own = op.slots[which];
        if (which == Coefficient::source || signature.slots[which] == SlotKind::stored) return load(own.values + index);
        return load(Tabled<Real>{own.materials + index, own.values, own.table_size});
      };
      const auto slot = [&](Coefficient which) EXASTEP_LAMBDA {
        return signature.varies(which) ? with_array(which, [&](auto own) EXASTEP_LAMBDA { return lanes.load(own); })
                                       : lanes.all(op.slots[which].constant);
      };
      const auto weight = [&](int side) EXASTEP_LAMBDA {
        if (signature.on_faces) {
          const Real* below = op.faces[side / 2] + index;
          return (side % 2 == 0 ? lanes.load(below) : load_across(lanes, below, op.stride, side)) * op.weight[side / 2];
        }
        if (!signature.varies(Coefficient::conductivity)) return lanes.all(op.weight[side / 2]);
        return with_array(Coefficient::conductivity, [&](auto own) EXASTEP_LAMBDA {
          return face_weight<Lanes>(op.weight[side / 2], lanes.load(own), load_across(lanes, own, op.stride, side));
        });
      };
      NodeEquation<Values> local = local_equation(signature, node_coefficients<Values>(slot));
      const auto residual = [&](const Real* centre) EXASTEP_LAMBDA {
        const auto neighbour = [&](int side) EXASTEP_LAMBDA { return load_across(lanes, centre, op.stride, side); };
        return add_faces<Unfused>(Dims, weight, lanes.load(centre), neighbour,
                                  local_terms<Unfused>(signature, local, lanes.load(centre)));
      };
      // The equations are linear, so the field's residual is the right-hand side of its further digits.
      local.rhs = less_mass(residual(u), local.coefficients[Coefficient::capacity]);
      return system.low == nullptr ? local.rhs : residual(system.low + index);
    }
  }
};

/// With the cycle's correction z, the last direction p and the residual r, it sums z A z, p A z, r z and r p.
/// For the error's estimate, it also sums what |z| would sink, and finds the greatest |z|.
struct Products {
  static constexpr Traits traits{"products", true, grid_forms, most_sums};
  Couplings a;
  const float* rhs;
  const float* correction;
  const float* direction;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* sums) const {
    const Index index = index_in(a, at);
    const auto [z, product, diagonal, sink] = apply<Dims, Kind>(a, lanes, at, correction);
    const auto p = lanes.load(direction + index);
    const auto r = diagonal * lanes.load(rhs + index);
    sums[0] = sums[0] + lanes.counted(z * product);
    sums[1] = sums[1] + lanes.counted(p * product);
    sums[2] = sums[2] + lanes.counted(z * r);
    sums[3] = sums[3] + lanes.counted(p * r);
    const auto size = lanes.greater(z, z * -1.0F);
    sums[4] = sums[4] + lanes.counted(sink * size);
    sums[maximum_slot] = lanes.greater(sums[maximum_slot], lanes.counted(size));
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
  Real* low;   ///< As in System.
  float kept;  ///< Of the last direction.
  double length;

  template <class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    const Index index = index_in(level, at);
    const auto turned = lanes.load(correction + index) + lanes.load(direction + index) * kept;
    Real* u = field + index_in(block, at);
    const auto before = lanes.load(u);
    auto change = lanes.template convert<Real>(lanes.template convert<double>(turned) * length);
    if (low != nullptr) change = change + lanes.load(low + index_in(block, at));
    const auto moved = before + change;
    if (low != nullptr) lanes.store(low + index_in(block, at), change - (moved - before));
    lanes.store(direction + index, turned);
    lanes.store(u, moved);
  }
};

/// Finds the greatest distance of the field from the anchor, times `scale`.
template <class Real>
struct Compare {
  static constexpr Traits traits{"compare", true, 0, most_sums};
  Indexing block;
  const Real* field;
  const Real* anchor;
  double scale;

  template <class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* sums) const {
    const Index index = index_in(block, at);
    const auto distance = lanes.counted(scaled(lanes, lanes.load(field + index) - lanes.load(anchor + index), scale));
    sums[maximum_slot] = lanes.greater(sums[maximum_slot], lanes.greater(distance, distance * -1.0F));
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
