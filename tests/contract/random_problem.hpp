#pragma once

#include <map>

#include <numeric>

#include "app/problem/expression.hpp"
#include "equation/problem.hpp"
#include "support/property.hpp"

namespace exastep::test {

/// Noise between two bounds that depends only on the seed and the node.
inline Field noise(Index seed, double low, double high, double share_of_zeros = 0) {
  const auto sample = [=](const Box& box) {
    Patch patch(box);
    for_each_node(box, [&](const Point& at) {
      std::uint64_t bits = seed;
      for (const Index position : at) bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15 + position + 1;
      bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9;
      const double uniform = static_cast<double>(bits >> 11) * 0x1p-53;
      patch[at] = uniform < share_of_zeros ? 0 : low + (high - low) * uniform;
    });
    return patch;
  };
  return {sample, {"noise"}};
}

inline Field draw_field(double low, double high, Index one_in_varies, double share_of_zeros = 0) {
  const Index seed = draw(1, 1000);
  if (draw_one_in(one_in_varies)) return noise(seed, low, high, share_of_zeros);
  return Field(low + (high - low) * static_cast<double>(seed) / 1000);
}

/// A coefficient for a slot of any kind.
inline Field draw_coefficient(const Grid& grid, double low, double high, Index one_in_varies,
                              double share_of_zeros = 0) {
  Field field = draw_field(low, high, one_in_varies, share_of_zeros);
  const Index kind = field.constant() ? 0 : draw(0, 2);
  if (kind == 0) return field;
  if (kind == 1) {
    const char axis = "xyz"[draw(0, grid.domain.dims - 1)];
    return expression_field(fmt::format("{} + {} * sin(0.7 * {}) ^ 2", low, high - low, axis), grid, {"layers"});
  }
  std::vector<double> levels{0, low, std::midpoint(low, high), high};
  // A CPU looks a table up in one vector if it fits.
  for (Index unused = draw_one_in(2) ? 20 : 0; unused > 0; --unused)
    levels.push_back(high + static_cast<double>(unused));
  const auto sample = [=](const Box& box) {
    Patch patch = field.sample(box);
    for (double& value : patch.values)
      value = value == 0 ? 0 : levels[1 + std::lround(2 * (value - low) / (high - low))];
    return patch;
  };
  return Field(sample, {"materials"}).with(levels);
}

inline Field box_region(const Box& inside) {
  const auto sample = [=](const Box& box) {
    Patch patch(box);
    for_each_node(intersect(box, inside), [&](const Point& at) { patch[at] = 1; });
    return patch;
  };
  return {sample, {"box"}};
}

inline void draw_regions(Problem& problem) {
  const Domain& domain = problem.grid.domain;
  Box inside = domain.box();
  for (int axis = 0; axis < domain.dims; ++axis) {
    inside.lo[axis] = draw(0, domain.points[axis] - 1);
    inside.hi[axis] = draw(inside.lo[axis] + 1, domain.points[axis]);
  }
  problem.fixed.push_back({"box", box_region(inside), draw_field(-1, 1, 2)});
  if (domain.box().cells() > 1000 && draw_one_in(4))
    problem.fixed.push_back({"dust", noise(draw(1, 9), 1, 2, 0.95), Field(2)});
}

/// Up to `most` taps whose weights' sizes sum to about 1, so that values neither grow nor vanish.
inline Taps draw_taps(int dims, Index most) {
  const Index radius = draw_one_in(2) ? 1 : draw(2, max_radius);
  const bool star = draw_one_in(2);
  const Index count = draw(1, most);
  std::map<Point, Tap> in_order;
  for (Index i = 0; i < count; ++i) {
    Tap tap{{}, static_cast<double>(draw(1, 99) * (draw_one_in(4) ? -1 : 1)) / static_cast<double>(50 * count)};
    const Index only_axis = draw(0, dims - 1);
    for (int axis = 0; axis < dims; ++axis) tap.offset[axis] = star && axis != only_axis ? 0 : draw(-radius, radius);
    in_order[{tap.offset[2], tap.offset[1], tap.offset[0]}] = tap;
  }
  Taps taps;
  for (const auto& [key, tap] : in_order) taps.push_back(tap);
  return taps;
}

/// Any mix of what a problem file can say, on a grid with spacings near 1.
inline Problem draw_problem(const Domain& domain) {
  Problem problem;
  problem.grid.domain = domain;
  problem.grid.cells = draw_one_in(3);
  const bool equal_spacing = !draw_one_in(3);
  for (int axis = 0; axis < domain.dims; ++axis) {
    problem.grid.size[axis] = static_cast<double>(problem.grid.intervals(axis)) * (equal_spacing ? 1 : 1 + 0.3 * axis);
  }
  // Tiny values bring denormals into f32.
  const double size = draw_one_in(8) ? 1e-38 : 1;
  problem.initial = noise(draw(1, 1000), -size, size);
  problem.conductivity = draw_coefficient(problem.grid, 0.1, 1, 3, draw_one_in(2) ? 0.1 : 0);
  problem.capacity = draw_coefficient(problem.grid, 1, 3, 3);
  if (draw_one_in(2)) problem.source = draw_field(-size, size, 2);
  if (draw_one_in(4)) problem.absorption = draw_coefficient(problem.grid, 0.01, 0.5, 2, 0.5);
  if (draw_one_in(3)) problem.time.emplace();
  // Only sweeps get the compact slots.
  if (!problem.time && draw_one_in(2)) problem.method = Method::jacobi;
  for (int side = 0; side < max_sides; ++side) {
    if (!domain.is_boundary(side)) continue;
    const Index kind = draw(0, 4);
    if (kind <= 1 && (problem.grid.cells || domain.points[side / 2] > 1))
      problem.sides[side].value = draw_field(-size, size, 2);
    if (kind == 2) problem.sides[side].flux = draw_field(-size, size, 2);
    if (kind == 3) problem.sides[side] = {std::nullopt, Field(), draw_field(0.1, 1, 2), draw_field(-size, size, 2)};
  }
  if (draw_one_in(3)) draw_regions(problem);
  return problem;
}

}  // namespace exastep::test
