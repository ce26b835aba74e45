#include "analysis/probes.hpp"

#include <algorithm>
#include <cmath>

namespace exastep {
namespace {

/// How far the value on a side lies above that of a cell beside it: the flux times the half cell's resistance.
double rise_to_side(BlockOperator& op, const Grid& grid, int side, const Point& cell, double value) {
  const RobinTerms& boundary = op.robin(side);
  if (boundary.rhs.values.empty()) return 0;
  const double resistance = 1 / (half_cell_weight(grid, side / 2) * op.conductivity_towards(side, box_at(cell))[cell]);
  return std::isinf(resistance) ? 0 : (boundary.rhs[cell] - boundary.sink[cell] * value) * resistance;
}

/// Where a probe lies among the nodes.
struct Bracket {
  Box around = box_at({});
  Coordinates fraction{};                       ///< Of the way from the first node to the second.
  std::array<double, max_sides> toward_side{};  ///< The same from the last cell's centre to a side.

  Bracket(const Grid& grid, const Coordinates& at) {
    for (int axis = 0; axis < grid.domain.dims; ++axis) {
      const auto intervals = static_cast<double>(grid.intervals(axis));
      const bool periodic = grid.domain.periodic[axis];
      const Index last = grid.domain.points[axis] - (periodic ? 0 : 1);
      double position = std::clamp((at[axis] - grid.origin[axis]) * intervals / grid.size[axis], 0.0, intervals);
      if (grid.cells) position -= 0.5;
      if (grid.cells && periodic && position < 0) position += intervals;
      if (grid.cells && !periodic && !grid.open) {
        toward_side[std::size_t{2} * axis] = 2 * std::max(0.0, -position);
        toward_side[std::size_t{2} * axis + 1] = 2 * std::max(0.0, position - static_cast<double>(last));
        position = std::clamp(position, 0.0, static_cast<double>(last));
      }
      if (grid.domain.points[axis] == 1) continue;
      const Index low = std::min(static_cast<Index>(position), last - 1);
      around = around.with(axis, low, low + 2);
      fraction[axis] = position - static_cast<double>(low);
    }
  }
};

/// The probe's value if this block owns the first of the nodes around it. The others are then its own or in its halo.
std::optional<double> interpolate(BlockOperator& op, const Grid& grid, const Bracket& bracket) {
  const Box& around = bracket.around;
  if (!op.owned().contains(around.lo)) return std::nullopt;

  const Patch nodes = op.block().read(around);
  const Patch resistance = op.read(Coefficient::conductivity, around);
  // A node of conductivity 0 is no part of the body. It counts only for a probe that has no other.
  std::array<double, 2> sums{};  // Of those that conduct, and of the others.
  std::array<double, 2> weights{};
  for_each_node(around, [&](const Point& node) {
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      weight *= node[axis] == around.lo[axis] ? 1 - bracket.fraction[axis] : bracket.fraction[axis];
    }
    double own = nodes[node];
    for (int side = 0; side < max_sides; ++side) {
      if (bracket.toward_side[side] == 0 || node[side / 2] != grid.domain.boundary_position(side)) continue;
      own += bracket.toward_side[side] * rise_to_side(op, grid, side, node, nodes[node]);
    }
    const int kind = std::isinf(resistance[node]) ? 1 : 0;
    sums[kind] += weight * own;
    weights[kind] += weight;
  });
  if (weights[0] == 0 || weights[1] == 0) return sums[0] + sums[1];
  return sums[0] / weights[0];
}

}  // namespace

NamedValues read_probes(Model& model) {
  const Grid& grid = model.problem.grid;
  const std::vector<Probe>& probes = model.problem.probes;
  std::vector<double> values(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    for (BlockOperator& op : model.operators) values[i] += interpolate(op, grid, {grid, probes[i].at}).value_or(0);
  }
  model.field.group().reduce_all(values, Reduce::sum);
  NamedValues named;
  for (std::size_t i = 0; i < probes.size(); ++i) named.emplace_back(probes[i].name, values[i]);
  return named;
}

}  // namespace exastep
