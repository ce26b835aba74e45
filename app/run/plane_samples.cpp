#include "app/run/plane_samples.hpp"

#include <cmath>

#include "model/model.hpp"

namespace exastep {
namespace {

std::vector<Index> evenly_spaced(const Box& view, int axis, Index count) {
  std::vector<Index> positions(count, view.lo[axis]);
  for (Index i = 1; i < count; ++i) positions[i] += (i * (view.extent(axis) - 1) + (count - 1) / 2) / (count - 1);
  return positions;
}

Index middle_plane(const Box& view) { return view.lo[2] + view.extent(2) / 2; }

/// How far the value on a side lies above that of a cell beside it: the flux times the half cell's resistance.
double rise_to_side(Block& block, const Grid& grid, int side, const Point& cell, double value) {
  const WallTerms& wall = block.wall(side);
  if (wall.inflow.values.empty()) return 0;
  double resistance = 1 / half_cell_weight(grid, side / 2);
  if (block.setup().terms.resistance_field) resistance *= 2 * block.read(Quantity::resistance, box_at(cell))[cell];
  return std::isinf(resistance) ? 0 : (wall.inflow[cell] - wall.leak[cell] * value) * resistance;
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
      if (grid.cells && !periodic) {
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
std::optional<double> interpolate(Block& block, const Grid& grid, const Bracket& bracket) {
  const Box& around = bracket.around;
  if (!block.owned().contains(around.lo)) return std::nullopt;

  const Patch nodes = block.read(Quantity::field, around);
  const Patch resistance =
      block.array_of(Quantity::resistance) == nullptr ? Patch(around) : block.read(Quantity::resistance, around);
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
      if (bracket.toward_side[side] == 0 || node[side / 2] != grid.domain.wall_position(side)) continue;
      own += bracket.toward_side[side] * rise_to_side(block, grid, side, node, nodes[node]);
    }
    const int kind = std::isinf(resistance[node]) ? 1 : 0;
    sums[kind] += weight * own;
    weights[kind] += weight;
  });
  if (weights[0] == 0 || weights[1] == 0) return sums[0] + sums[1];
  return sums[0] / weights[0];
}

}  // namespace

NamedValues read_probes(Engine& engine, const Grid& grid, const std::vector<Probe>& probes) {
  std::vector<double> values(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    for (Block& block : engine.blocks()) values[i] += interpolate(block, grid, {grid, probes[i].at}).value_or(0);
  }
  engine.group().reduce_all(values, Reduce::sum);
  NamedValues named;
  for (std::size_t i = 0; i < probes.size(); ++i) named.emplace_back(probes[i].name, values[i]);
  return named;
}

Plane empty_plane(const Grid& grid, const Box& view, Index most) {
  return {Patch({{}, {std::min(view.extent(0), most), std::min(view.extent(1), most), 1}}),
          {grid.coordinate(0, view.lo[0]), grid.coordinate(0, view.hi[0] - 1)},
          {grid.coordinate(1, view.lo[1]), grid.coordinate(1, view.hi[1] - 1)},
          grid.domain.dims == 3 ? std::optional(grid.coordinate(2, middle_plane(view))) : std::nullopt};
}

void sample_into(Plane& plane, const Box& view, const Box& held, const std::function<Patch(const Box&)>& read) {
  const std::vector<Index> xs = evenly_spaced(view, 0, plane.samples.box().extent(0));
  const std::vector<Index> ys = evenly_spaced(view, 1, plane.samples.box().extent(1));
  const Index z = middle_plane(view);
  for (Index j = 0; j < std::ssize(ys); ++j) {
    for (const Box& box : slab_boxes(intersect(held, view.with(1, ys[j], ys[j] + 1).with(2, z, z + 1)))) {
      const Patch row = read(box);
      for (Index i = 0; i < std::ssize(xs); ++i) {
        if (box.spans(0, xs[i])) plane.samples[{i, j, 0}] = row[{xs[i], ys[j], z}];
      }
    }
  }
}

Plane sample_plane(Engine& engine, const Grid& grid, Index most) {
  Plane plane = empty_plane(grid, grid.domain.box(), most);
  for (Block& block : engine.blocks()) {
    sample_into(plane, grid.domain.box(), block.owned(),
                [&](const Box& box) { return block.read(Quantity::field, box); });
  }
  engine.group().reduce_all(plane.samples.values, Reduce::sum);
  return plane;
}

}  // namespace exastep
