#pragma once
// The sources and the sums behind a scan's effective properties. Each step goes by row, and leaves that row's sums.

#include "backend/items/run_steps.hpp"

namespace exastep {

struct RowSums {
  double of[3];
};

/// What the faces above the nodes of a periodic grid dissipate: the field of one axis with that of each. An axis's
/// field falls by 1 across the sides on that axis.
template <class Real>
struct Dissipate {
  BlockNodes<Real> nodes;
  RowBox owned;
  Index points[3];
  const Real* fields[3];  ///< By axis. Those that are not asked for are null.
  int own;
  RowSums* sums;

  EXASTEP_INLINE void run(Index row) const {
    RowSums found{};
    Index at[3];
    for (owned.locate(row, at); at[0] < owned.hi[0]; ++at[0]) {
      if (!nodes.conducts(at)) continue;
      const NodeEquation<double> equation = wide_equation<OneNode>(nodes.op, nodes.signature, at, true);
      const Index index = index_in(nodes.op, at);
      EXASTEP_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        if (axis == nodes.signature.dims) break;
        const auto fall = [&](int field) {
          const Real* node = fields[field] + index;
          return (double{*node} - node[nodes.op.stride[axis]]) +
                 (field == axis && at[axis] + 1 == points[axis] ? 1 : 0);
        };
        const double flux = equation.weight[2 * axis + 1] * fall(own);
        for (int field = 0; field < 3; ++field) found.of[field] += fields[field] == nullptr ? 0 : flux * fall(field);
      }
    }
    sums[row] = found;
  }
};
EXASTEP_ITEM_KERNELS(effective_steps, dissipate, Dissipate)

/// Gives each node of a wetted fragment a source for each of its walls. It sums those sources, and counts the walls.
template <class Real>
struct WetWalls {
  BlockNodes<Real> nodes;
  Runs runs;
  const unsigned char* is_wetted;  ///< By fragment.
  int separator;                   ///< The one side that is no wall.
  double of_wall[3];               ///< Across each axis.
  Real* source;
  RowSums* sums;

  EXASTEP_INLINE void run(Index row) const {
    RowSums found{};
    Index at[3];
    runs.owned.locate(row, at);
    for (Index own = runs.starts[row]; own < runs.starts[row + 1]; ++own) {
      for (at[0] = runs.from[own]; at[0] < runs.to[own] && is_wetted[runs.links[own]] != 0; ++at[0]) {
        double sum = 0;
        for (int side = 0; side < 2 * nodes.signature.dims; ++side) {
          Index beside[3] = {at[0], at[1], at[2]};
          beside[side / 2] += side % 2 == 0 ? -1 : 1;
          if (nodes.op.boundaries[side].position == at[side / 2] ? side == separator : nodes.conducts(beside)) continue;
          sum += of_wall[side / 2];
          ++found.of[1];
        }
        source[index_in(nodes.op, at)] = static_cast<Real>(sum);
        found.of[0] += sum;
      }
    }
    sums[row] = found;
  }
};
EXASTEP_ITEM_KERNELS(effective_steps, wet_walls, WetWalls)

/// Sums a stored source times the field.
template <class Real>
struct WeighSource {
  BlockNodes<Real> nodes;
  RowBox owned;
  const Real* field;
  RowSums* sums;

  EXASTEP_INLINE void run(Index row) const {
    Index at[3];
    owned.locate(row, at);
    const Real* source = nodes.op.slots[Coefficient::source].values;
    double sum = 0;
    for (Index index = index_in(nodes.op, at); at[0] < owned.hi[0]; ++at[0], ++index)
      sum += double{source[index]} * field[index];
    sums[row] = {{sum}};
  }
};
EXASTEP_ITEM_KERNELS(effective_steps, weigh_source, WeighSource)

}  // namespace exastep
