// What lies between a caller's arrays and a block's.
#pragma once

#include "backend/items/run_steps.hpp"
#include "backend/node_fluxes.hpp"

namespace exastep {

/// Copies a guess or a state into the field, but for the Dirichlet nodes. An item is a node of the box.
template <class Real>
struct CopyFree {
  BlockNodes<Real> nodes;
  RowBox box;
  const Real* from;
  Real* field;

  EXASTEP_INLINE void run(Index item) const {
    Index at[3];
    box.locate_node(item, at);
    const Index index = index_in(nodes.op, at);
    if (!is_dirichlet(nodes.op, nodes.signature, at)) field[index] = from[index];
  }
};
EXASTEP_ITEM_KERNELS(caller_steps, copy_free, CopyFree)

/// Multiplies an array by the matrix of the free nodes, in the problem's units. The others count as 0, and get it.
template <class Real>
struct ApplyMatrix {
  BlockNodes<Real> nodes;
  RowBox box;
  double unit;
  const Real* from;
  Real* to;

  EXASTEP_INLINE void run(Index item) const {
    Index at[3];
    box.locate_node(item, at);
    const Operator<Real>& op = nodes.op;
    const Index index = index_in(op, at);
    NodeEquation<double> equation = nodes.equation(at);
    equation.rhs = 0;
    const auto neighbour = [&](int side) EXASTEP_LAMBDA {
      const Index other = index + offset_across(op.stride, side);
      return is_beside_dirichlet_side(op, at, side) || is_fixed(op, nodes.signature, other) ? 0 : double{from[other]};
    };
    const double residual = residual_of<Unfused>(nodes.signature, equation, double{from[index]}, neighbour);
    to[index] = is_dirichlet(op, nodes.signature, at) ? 0 : static_cast<Real>(-residual / unit);
  }
};
EXASTEP_ITEM_KERNELS(caller_steps, apply_matrix, ApplyMatrix)

/// Gives each node the conductivity of its best face, so that it insulates if all of them do.
template <class Real>
struct TakeBestFace {
  BlockNodes<Real> nodes;
  RowBox box;
  Real* resistances;

  EXASTEP_INLINE void run(Index item) const {
    Index at[3];
    box.locate_node(item, at);
    const Operator<Real>& op = nodes.op;
    const Index index = index_in(op, at);
    Real best = 0;
    EXASTEP_UNROLL
    for (int side = 0; side < 6; ++side) {
      const Boundary<Real>& boundary = op.boundaries[side];
      const bool is_shut = boundary.position == at[side / 2] && boundary.rhs == nullptr;
      if (side < 2 * nodes.signature.dims && !is_shut) best = greater(best, *face_of(op, index, side));
    }
    resistances[index] = 1 / (2 * best);
  }
};
EXASTEP_ITEM_KERNELS(caller_steps, take_best_face, TakeBestFace)

/// What flows along an axis through one of a node's two faces across it, by the node's own volume. `drop` is by how
/// much the field is lower one period further, if the face lies between two periods.
template <class Real>
EXASTEP_INLINE double flow_through(const Surveyed<Real>& block, const FluxData& data, const Index* at, int side,
                                   bool is_in_region, double drop = 0) {
  const Operator<Real>& op = block.op;
  const double sign = side % 2 == 0 ? 1 : -1;
  const Boundary<Real>& boundary = op.boundaries[side];
  if (boundary.dirichlet && boundary.position == at[side / 2] && !is_in_region) {
    double supplied = 0;
    add_flux(block, data, side, at, 0, [&](int sum, double term) { supplied += sum == flux_sums ? term : 0; });
    return sign * supplied / share_at(op, at);
  }
  const NodeEquation<double> equation = wide_equation<OneNode>(op, block.signature, at, false);
  const NodeInflows<Real, double> inflows{op, equation, at, block.field + index_in(op, at), nullptr};
  return sign * (inflows.through_face(side) + inflows.through_boundary(side) + sign * drop * equation.weight[side]);
}

/// Writes the flux density through the face below each node of the box, which reaches one beyond the block.
template <class Real>
struct FindFaceFluxes {
  Surveyed<Real> block;
  RowBox box;
  int axis;
  double factor;  ///< The spacing, over the equations' unit.
  Real* fluxes;

  EXASTEP_INLINE void run(Index item) const {
    const Operator<Real>& op = block.op;
    Index at[3];
    box.locate_node(item, at);
    const Index index = index_in(op, at);
    // Each axis is a constant, which keeps the position and the weights in a GPU's registers.
    EXASTEP_UNROLL
    for (int side = 0; side < 6; side += 2) {
      if (side != 2 * axis) continue;
      const bool is_last = at[side / 2] == op.boundaries[side + 1].position + 1;
      if (is_last || at[side / 2] == op.boundaries[side].position) {
        fluxes[index] = static_cast<Real>(through_side(item, is_last) * factor);
      } else {
        const double drop = double{block.field[index + offset_across(op.stride, side)]} - block.field[index];
        fluxes[index] =
            static_cast<Real>(interior_equation_at<double>(op, block.signature, at).weight[side] * drop * factor);
      }
    }
  }

  [[nodiscard]] __attribute__((noinline)) double through_side(Index item, bool is_last) const {
    Index at[3];
    box.locate_node(item, at);
    at[axis] -= is_last ? 1 : 0;
    const bool is_in_region = is_fixed(block.op, block.signature, index_in(block.op, at));
    return flow_through(block, {}, at, 2 * axis + (is_last ? 1 : 0), is_in_region) * share_along(block.op, axis, at);
  }
};
EXASTEP_ITEM_KERNELS(caller_steps, find_face_fluxes, FindFaceFluxes)

}  // namespace exastep
