// The update of one node. This file fixes the order of operations and every use of FMA, which is why all back ends
// give the same bits. NVRTC compiles it too, so on the device it includes nothing.
#pragma once

#include "base/stored.hpp"

namespace exastep {

using Index = long;  // std::int64_t, without its header

/// Which terms the update has. Generated kernels see these as constants.
struct Terms {
  int dims = 2;
  bool steady = true;      ///< Jacobi sweeps, not time steps.
  bool averaging = false;  ///< Undamped 2D Jacobi with four equal weights, which needs only four operations.
  bool resistance_field = false;
  bool source_field = false;
  bool capacity_field = false;
  bool held_mask = false;
  bool open_walls = false;   ///< Some wall is not held at a value.
  bool scaled_norm = false;  ///< Operator::norm_scale is not 1.
  int taps = 0;              ///< Above 0, a user's stencil takes the place of the equations.
  int radius = 1;            ///< How far one sweep reaches.
  bool star = true;          ///< All taps lie on the axes.
};

/// The position of a wall that does not exist.
constexpr Index nowhere = -(Index{1} << 62);

template <class Real>
struct Wall {
  Index position = nowhere;
  bool held = false;
  bool mirrors = false;   ///< A user's stencil reads the field's mirror image beyond it, and otherwise the array.
  Real inner_factor = 2;  ///< One over the share of a volume that a wall node owns: 2 for points, 1 for cells.
  /// A wall node gains inflow - leak * u. Both are null on a held or an insulated wall.
  const Real* inflow = nullptr;
  const Real* leak = nullptr;
  Index origin = 0;
  Index stride[3] = {};
};

/// Where the nodes of an array lie.
struct Indexing {
  Index origin = 0;
  Index stride[3] = {};
};

/// One block's discrete equations, each divided by its node's volume. The arrays share the field's layout.
template <class Real>
struct Operator {
  Index origin = 0;
  Index stride[3] = {};
  Real weight[3] = {};  ///< Of a neighbour along each axis.
  Real source = 0;
  Real scale = 1;                    ///< Jacobi's damping, or the time step.
  Real norm_scale = 1;               ///< Keeps the squares of residuals within Real's range.
  const Real* resistance = nullptr;  ///< 1 / (2 conductivity), so that the harmonic mean costs one division.
  const Real* sources = nullptr;
  const Real* inverse_capacity = nullptr;
  const unsigned* held = nullptr;  ///< One bit a node, set in fixed regions.
  Wall<Real> walls[6];
};

/// The coefficient fields' values at a node.
template <class Real>
struct Material {
  Real face[6] = {};  ///< Conductivities, if they vary.
  Real source = 0;
  Real inverse_capacity = 1;
};

/// A node's equation: residual = inflow - leak * u + sum of weight * (neighbour - u); u then moves by scale * residual.
template <class Real>
struct Balance {
  Real weight[6] = {};
  Real inflow = 0;
  Real leak = 0;
  Real scale = 0;
  bool on_wall = false;
};

template <class Real>
struct Update {
  Real value;
  Real residual;  ///< Of the values before the update.
};

template <class Real>
EXASTEP_INLINE Real fused(Real factor, Real other, Real addend) {
#ifdef __CUDACC__
  return fma(factor, other, addend);
#else
  return std::fma(factor, other, addend);
#endif
}

/// 1 / value, correctly rounded. The value is infinite, or far from both ends of the exponent's range.
template <class Real>
EXASTEP_INLINE Real reciprocal(Real value) {
#ifdef __CUDACC__
  if constexpr (sizeof(Real) == 4) {
    // The compiler's own sequence, without its branch for the ends of the range. fminf turns infinity's NaN into 1.
    float estimate = 0;  // NOLINT(misc-const-correctness): the assembly writes it
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(value));
    return fused(estimate, fminf(fused(-value, estimate, 1.0F), 1.0F), estimate);
  }
#endif
  return 1 / value;
}

/// The index of a node in an Operator's or a Wall's arrays.
template <class Arrays>
EXASTEP_INLINE Index index_in(const Arrays& arrays, const Index* at) {
  return arrays.origin + at[0] + at[1] * arrays.stride[1] + at[2] * arrays.stride[2];
}

/// The six neighbours of an element, in the order of the sides. Beyond a wall, arrays hold 0.
template <class Real, class Stored>
EXASTEP_INLINE void gather_neighbours(const Index* strides, const Terms& terms, const Stored* centre, Real* into) {
  EXASTEP_UNROLL
  for (Index axis = 0; axis < 3; ++axis) {
    if (axis >= terms.dims) break;
    const Index stride = axis == 0 ? 1 : strides[axis];
    into[2 * axis] = static_cast<Real>(centre[-stride]);
    into[2 * axis + 1] = static_cast<Real>(centre[stride]);
  }
}

/// The position along an axis that a user's stencil reads in place of this one.
template <class Real>
EXASTEP_INLINE Index folded(const Operator<Real>& op, Index axis, Index position) {
  const Wall<Real>& low = op.walls[2 * axis];
  const Wall<Real>& high = op.walls[2 * axis + 1];
  // The mirror goes through the last point, or along the last cell's face.
  const Index gap = low.inner_factor == 1 ? 1 : 0;
  for (;;) {
    if (low.mirrors && position < low.position) {
      position = 2 * low.position - gap - position;
    } else if (high.mirrors && position > high.position) {
      position = 2 * high.position + gap - position;
    } else {
      return position;
    }
    if (gap == 0 && low.position == high.position) return low.position;
  }
}

template <class Real>
EXASTEP_INLINE bool on_held_wall(const Operator<Real>& op, const Terms& terms, const Index* at) {
  bool held = false;
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    if (side < 2 * terms.dims && op.walls[side].held && op.walls[side].position == at[side / 2]) held = true;
  }
  return held;
}

template <class Real>
EXASTEP_INLINE bool is_fixed(const Operator<Real>& op, const Terms& terms, Index index) {
  return terms.held_mask && (op.held[index >> 5] >> (index & 31) & 1U) != 0;
}

template <class Real>
EXASTEP_INLINE bool is_held(const Operator<Real>& op, const Terms& terms, const Index* at) {
  return on_held_wall(op, terms, at) || is_fixed(op, terms, index_in(op, at));
}

/// The harmonic mean of two conductivities.
template <class Real>
EXASTEP_INLINE Real face_between(Real resistance, Real other) {
  return reciprocal(resistance + other);
}

/// The analysis asks for a `Wide` of double, so that nothing derived from the stored values is rounded again.
template <class Real, class Wide = Real>
EXASTEP_INLINE Material<Wide> material_at(const Operator<Real>& op, const Terms& terms, Index index) {
  Material<Wide> material;
  if (terms.resistance_field) {
    gather_neighbours(op.stride, terms, op.resistance + index, material.face);
    EXASTEP_UNROLL
    for (int side = 0; side < 6; ++side) {
      if (side < 2 * terms.dims) material.face[side] = face_between<Wide>(op.resistance[index], material.face[side]);
    }
  }
  material.source = terms.source_field ? op.sources[index] : op.source;
  if (terms.capacity_field) material.inverse_capacity = op.inverse_capacity[index];
  return material;
}

template <class Real>
EXASTEP_INLINE Real diagonal_of(const Balance<Real>& balance, const Terms& terms) {
  Real diagonal = balance.leak;
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    if (side < 2 * terms.dims) diagonal += balance.weight[side];
  }
  return diagonal;
}

/// A wall node has no outer neighbour. If it owns half a volume, the inner one counts twice.
template <class Real>
EXASTEP_INLINE void add_walls(const Operator<Real>& op, const Terms& terms, const Index* at, Balance<Real>& balance) {
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    const Wall<Real>& wall = op.walls[side];
    if (side >= 2 * terms.dims || wall.position != at[side / 2]) continue;
    balance.on_wall = true;
    balance.weight[side] = 0;
    balance.weight[side ^ 1] *= wall.inner_factor;
    if (wall.inflow != nullptr) {
      balance.inflow += wall.inflow[index_in(wall, at)];
      balance.leak += wall.leak[index_in(wall, at)];
    }
  }
}

/// The equation of a node on no wall, without its scale.
template <class Real, class Wide>
EXASTEP_INLINE Balance<Wide> inner_balance(const Operator<Real>& op, const Terms& terms,
                                           const Material<Wide>& material) {
  Balance<Wide> balance;
  EXASTEP_UNROLL
  for (int side = 0; side < 6; ++side) {
    if (side >= 2 * terms.dims) break;
    balance.weight[side] = op.weight[side / 2];
    if (terms.resistance_field) balance.weight[side] *= material.face[side];
  }
  balance.inflow = material.source;
  return balance;
}

template <class Real>
EXASTEP_INLINE void set_scale(const Operator<Real>& op, const Terms& terms, const Material<Real>& material,
                              Balance<Real>& balance) {
  // With uniform conductivity, the equations are scaled so that the diagonal away from walls is 1.
  balance.scale = terms.capacity_field ? op.scale * material.inverse_capacity : op.scale;
  if (terms.steady && (terms.resistance_field || balance.on_wall)) {
    const Real diagonal = diagonal_of(balance, terms);
    balance.scale = diagonal > 0 ? op.scale / diagonal : 0;
  }
}

template <class Real>
EXASTEP_INLINE Balance<Real> balance_at(const Operator<Real>& op, const Terms& terms, const Index* at) {
  const Material<Real> material = material_at(op, terms, index_in(op, at));
  Balance<Real> balance = inner_balance(op, terms, material);
  if (terms.open_walls) add_walls(op, terms, at, balance);
  set_scale(op, terms, material, balance);
  return balance;
}

template <class Real>
EXASTEP_INLINE Update<Real> update(const Terms& terms, const Balance<Real>& balance, Real u, const Real* neighbour) {
  if (terms.averaging && !balance.on_wall) {
    const Real sum = ((neighbour[1] + neighbour[0]) + neighbour[3]) + neighbour[2];
    const Real value = fused(Real(0.25), sum, balance.inflow);
    return {value, value - u};
  }
  // Differences first: they are exact between close values, so a uniform field stays uniform.
  Real residual = balance.on_wall ? fused(-balance.leak, u, balance.inflow) : balance.inflow;
  EXASTEP_UNROLL
  for (Index axis = 0; axis < 3; ++axis) {
    if (axis >= terms.dims) break;
    residual = fused(-balance.weight[2 * axis], u - neighbour[2 * axis], residual);
    residual = fused(balance.weight[2 * axis + 1], neighbour[2 * axis + 1] - u, residual);
  }
  return {fused(balance.scale, residual, u), residual};
}

/// The residual as the analysis takes it.
EXASTEP_INLINE double residual_of(const Terms& terms, const Balance<double>& balance, double u,
                                  const double* neighbour) {
  double sum = balance.inflow - balance.leak * u;
  EXASTEP_UNROLL
  for (Index axis = 0; axis < 3; ++axis) {
    if (axis >= terms.dims) break;
    sum += balance.weight[2 * axis] * (neighbour[2 * axis] - u) +
           balance.weight[2 * axis + 1] * (neighbour[2 * axis + 1] - u);
  }
  return sum;
}

/// One sweep of one node that is not held, straight from the arrays.
template <class Real, class Stored>
EXASTEP_INLINE Update<Real> update_at(const Operator<Real>& op, const Terms& terms, const Stored* field,
                                      const Index* at) {
  const Stored* centre = field + index_in(op, at);
  Real neighbours[6] = {};
  gather_neighbours(op.stride, terms, centre, neighbours);
  return update(terms, balance_at(op, terms, at), static_cast<Real>(*centre), neighbours);
}

}  // namespace exastep
