#pragma once
// The steps that build the levels' equations.

#include "backend/multigrid/cycle_steps.hpp"
#include "backend/multigrid/field_steps.hpp"

namespace exastep::multigrid {

/// Sums the binary logarithms of the resistances of the nodes that conduct, and counts those.
template <class Real>
struct Weigh {
  static constexpr Traits traits{"weigh", false, 0, 2};
  System<Real> system;

  EXASTEP_INLINE void run(OneLane /*lane*/, const Index* at, float* sums) const {
    const double value = slot_at(system.op, system.signature, Coefficient::conductivity, at, index_in(system.op, at));
    if (value * 2 == value) return;  // Infinite.
    sums[0] += static_cast<float>(ilogb(value));
    sums[1] += 1;
  }
};

/// Whether a node lies on a boundary, or next to a node that does.
template <class Real>
EXASTEP_INLINE bool is_near_boundary(const Operator<Real>& op, const Index* at) {
  bool found = false;
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    const Index first = op.boundaries[side].position - side % 2;
    found |= static_cast<unsigned long>(at[side / 2] - first) < 2;
  }
  return found;
}

/// Fills the arrays of the finest level's nodal form, or for conductivities on faces its stored form. Its equations
/// are the block's, by volume, over `unit`.
template <class Real>
struct Describe {
  static constexpr Traits traits{"describe", false, 0, 0};
  Couplings level;
  System<Real> system;
  double unit;
  float infinity;
  float* sink;
  float* couplings[3];  ///< The resistances, or the faces across each axis.

  EXASTEP_INLINE void run(OneLane lane, const Index* at, float* /*sums*/) const {
    const Operator<Real>& op = system.op;
    const Signature& signature = system.signature;
    const Index index = index_in(op, at);
    const bool is_free = !is_dirichlet(op, signature, at);
    if (signature.on_faces) {
      describe_faces(at, is_free);
    } else {
      couplings[0][index_in(level, at)] =
          is_free ? static_cast<float>(slot_at(op, signature, Coefficient::conductivity, at, index) * unit) : infinity;
    }
    sink[index_in(level, at)] = 0;
    if (!is_free) return;
    if (!signature.has_fixed && !is_near_boundary(op, at)) {
      // No face leads to a sink, so none need be weighed.
      const auto own = [&](Coefficient which) EXASTEP_LAMBDA { return slot_at(op, signature, which, at, index); };
      const NodeEquation<Real> local = local_equation(signature, node_coefficients<Real>(own));
      sink[index_in(level, at)] = static_cast<float>(own_sink(lane, local) / unit);
      return;
    }
    const NodeEquation<Real> equation = equation_at(op, signature, at);
    double total = own_sink(lane, equation);
    EXASTEP_UNROLL
    for (int side = 0; side < 6; ++side) {
      Index beside[3] = {at[0], at[1], at[2]};
      beside[side / 2] += side % 2 == 0 ? -1 : 1;
      if (side < 2 * signature.dims && is_dirichlet(op, signature, beside)) total += equation.weight[side];
    }
    for (int axis = 0; axis < signature.dims; ++axis) total *= share_along(axis, at);
    sink[index_in(level, at)] = static_cast<float>(total / unit);
  }

  [[nodiscard]] EXASTEP_INLINE double own_sink(OneLane lane, const NodeEquation<Real>& equation) const {
    return static_cast<double>(equation.sink) + system.mass_of(lane, equation.coefficients[Coefficient::capacity]);
  }

  [[nodiscard]] EXASTEP_INLINE float share_along(int axis, const Index* at) const {
    return level.axes[axis].share[at[axis] - level.first[axis]];
  }

  EXASTEP_INLINE void describe_faces(const Index* at, bool is_free) const {
    const int dims = system.signature.dims;
    EXASTEP_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (axis >= dims) continue;
      Index before[3] = {at[0], at[1], at[2]};
      --before[axis];
      double weight = level.axes[axis].face[at[axis] - level.first[axis]] / unit;
      EXASTEP_UNROLL
      for (int other = 0; other < 3; ++other) weight *= other == axis || other >= dims ? 1 : share_along(other, at);
      const bool joins = is_free && !is_dirichlet(system.op, system.signature, before);
      couplings[axis][index_in(level, at)] =
          joins ? static_cast<float>(weight * system.op.faces[axis][index_in(system.op, at)]) : 0;
    }
  }
};

/// The nodes of a group, in storage order. One that it lacks has all 0.
template <int Dims>
struct Members {
  static constexpr int count = 1 << Dims;
  float diagonal[count] = {};
  float sink[count] = {};
  float tie[count] = {};  ///< Between the halves that meet before this node, in the order of `join`.

  EXASTEP_INLINE void add(int number, const Stencil<float>& stencil) {
    diagonal[number] = stencil.diagonal;
    sink[number] = stencil.sink;
    EXASTEP_UNROLL
    for (int axis = 0; axis < Dims; ++axis) {
      if ((number >> axis & 1) != 0) tie[number >> axis << axis] += stencil.weight[Index{2} * axis];
    }
  }

  /// Joins them in pairs along one axis after the other, so that the first has the sums. Returns the worst pair's
  /// looseness: how far the smoother and the coarse level both underrate a difference between its halves. This is
  /// Notay's quality of a pair, which is Dims in a uniform medium.
  EXASTEP_INLINE float join() {
    const auto in_series = [](float one, float other)
                               EXASTEP_LAMBDA { return one > 0 ? one * (other / (one + other)) : 0; };
    float worst = 0;
    EXASTEP_UNROLL
    for (int half = 1; half < count; half *= 2) {
      EXASTEP_UNROLL
      for (int low = 0; low < count; low += 2 * half) {
        const int high = low + half;
        const float felt = in_series(diagonal[low], diagonal[high]);
        const float held = tie[high] + in_series(sink[low], sink[high]);
        if (felt > worst * held) worst = felt / held;
        diagonal[low] += diagonal[high];
        sink[low] += sink[high];
      }
    }
    return worst;
  }
};

/// Fills a stored form with the sums over each group, and finds the greatest looseness. It runs over the groups,
/// numbered from 0 along each axis.
struct Coarsen {
  static constexpr Traits traits{"coarsen", false, grid_forms, most_sums};
  Couplings a;
  Pairing pairing;
  float face_factor[3];
  float* face[3];
  float* sink;

  template <int Dims, Form Kind>
  EXASTEP_INLINE void run(OneLane lane, const Index* at, float* sums) const {
    Index first[3];
    for (int axis = 0; axis < 3; ++axis) first[axis] = pairing.lo[axis] + (at[axis] << pairing.halved[axis]);
    float faces[3] = {};
    Members<Dims> members;
    EXASTEP_UNROLL
    for (int number = 0; number < members.count; ++number) {
      const Index node[3] = {first[0] + number % 2, first[1] + number / 2 % 2, first[2] + number / 4};
      if (node[0] >= pairing.end(first, 0) || node[1] >= pairing.end(first, 1) || node[2] >= pairing.end(first, 2))
        continue;
      const Stencil<float> stencil = stencil_at<Dims, Kind>(a, lane, node);
      members.add(number, stencil);
      EXASTEP_UNROLL
      for (Index axis = 0; axis < Dims; ++axis) faces[axis] += node[axis] == first[axis] ? stencil.weight[2 * axis] : 0;
    }
    sums[maximum_slot] = OneLane::greater(sums[maximum_slot], members.join());
    const Index index = index_in(pairing.coarse, at);
    for (int axis = 0; axis < Dims; ++axis) face[axis][index] = faces[axis] * face_factor[axis];
    sink[index] = members.sink[0];
  }
};

/// Stores 1 / diagonal, or 0 where that is 0.
struct Invert {
  static constexpr Traits traits{"invert", true, all_forms, 0};
  Couplings a;
  const float* any_vector;
  float* scaling;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    const auto diagonal = apply<Dims, Kind>(a, lanes, at, any_vector).diagonal;
    lanes.store(scaling + index_in(a, at), lanes.where_positive(diagonal, lanes.reciprocal(diagonal)));
  }
};

}  // namespace exastep::multigrid
