#include "solve/sampling.hpp"

#include <cmath>

namespace exastep {
namespace {

std::vector<Index> evenly_spaced(Index points, Index most) {
  const Index count = std::min(points, most);
  std::vector<Index> positions;
  positions.reserve(count);
  for (Index i = 0; i < count; ++i)
    positions.push_back(count == 1 ? 0 : (i * (points - 1) + (count - 1) / 2) / (count - 1));
  return positions;
}

/// The probe's value if this block owns the first of the nodes around it. The others are then its own or in its halo.
std::optional<double> interpolate(Block& block, const Grid& grid, const Coordinates& at) {
  Box around = box_at({});
  Coordinates fraction{};
  for (int axis = 0; axis < grid.domain.dims; ++axis) {
    if (grid.domain.points[axis] == 1) continue;
    const auto intervals = static_cast<double>(grid.intervals(axis));
    const double position = std::clamp((at[axis] - grid.origin[axis]) * intervals / grid.size[axis], 0.0, intervals);
    const Index low = std::min(static_cast<Index>(position), grid.intervals(axis) - 1);
    around = around.with(axis, low, low + 2);
    fraction[axis] = position - static_cast<double>(low);
  }
  if (!block.owned().contains(around.lo)) return std::nullopt;

  const Patch nodes = block.read(Quantity::field, around);
  double value = 0;
  for_each_node(around, [&](const Point& node) {
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) weight *= node[axis] == around.lo[axis] ? 1 - fraction[axis] : fraction[axis];
    value += weight * nodes[node];
  });
  return value;
}

}  // namespace

NamedValues read_probes(Engine& engine, const Grid& grid, const std::vector<Probe>& probes) {
  std::vector<double> values(probes.size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    for (Block& block : engine.blocks()) values[i] += interpolate(block, grid, probes[i].at).value_or(0);
  }
  engine.group().reduce_all(values, Reduce::sum);
  NamedValues named;
  for (std::size_t i = 0; i < probes.size(); ++i) named.emplace_back(probes[i].name, values[i]);
  return named;
}

Plane sample_plane(Engine& engine, const Grid& grid, Index most) {
  const Point& points = grid.domain.points;
  const std::vector<Index> xs = evenly_spaced(points[0], most);
  const std::vector<Index> ys = evenly_spaced(points[1], most);
  const Index z = points[2] / 2;
  Plane plane{Patch({{}, {std::ssize(xs), std::ssize(ys), 1}}),
              {grid.origin[0], grid.coordinate(0, xs.back())},
              {grid.origin[1], grid.coordinate(1, ys.back())},
              grid.domain.dims == 3 ? std::optional(grid.coordinate(2, z)) : std::nullopt};

  for (Block& block : engine.blocks()) {
    for (Index j = 0; j < std::ssize(ys); ++j) {
      for (const Box& box : slab_boxes(intersect(block.owned(), {{0, ys[j], z}, {points[0], ys[j] + 1, z + 1}}))) {
        const Patch row = block.read(Quantity::field, box);
        for (Index i = 0; i < std::ssize(xs); ++i) {
          if (box.spans(0, xs[i])) plane.samples[{i, j, 0}] = row[{xs[i], ys[j], z}];
        }
      }
    }
  }
  engine.group().reduce_all(plane.samples.values, Reduce::sum);
  return plane;
}

}  // namespace exastep
