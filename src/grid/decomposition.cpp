#include "grid/decomposition.hpp"

#include <set>
#include <utility>

namespace exastep {
namespace {

/// Lower is better.
std::pair<Index, double> cost_of(const Domain& domain, const Point& split) {
  // A face across x is gathered node by node, and the others row by row.
  constexpr std::array<double, 3> face_cost{2, 1.001, 1};
  Index working_blocks = 1;
  double surface = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Index parts = std::min(split[axis], domain.points[axis]);
    const Index cuts = domain.periodic[axis] && parts > 1 ? parts : parts - 1;
    const Index face = domain.box().with(axis, 0, 1).cells();
    working_blocks *= parts;
    surface += face_cost[axis] * static_cast<double>(cuts) * static_cast<double>(face);
  }
  return {-working_blocks, surface};
}

}  // namespace

Point choose_split(const Domain& domain, Index blocks) {
  Point best{1, blocks, 1};
  for (Index x = 1; x <= blocks; ++x) {
    if (blocks % x != 0) continue;
    for (Index y = 1; y <= blocks / x; ++y) {
      const Point split{x, y, blocks / x / y};
      if (x * y * split[2] != blocks || (domain.dims == 2 && split[2] > 1)) continue;
      if (cost_of(domain, split) < cost_of(domain, best)) best = split;
    }
  }
  return best;
}

std::optional<Point> split_of(const std::vector<Box>& boxes) {
  if (std::ranges::any_of(boxes, &Box::empty)) return std::nullopt;
  Point split{};
  for (int axis = 0; axis < 3; ++axis) {
    std::set<Index> cuts;
    for (const Box& box : boxes) cuts.insert(box.lo[axis]);
    split[axis] = std::ssize(cuts);
  }
  return !boxes.empty() && Box{{}, split}.cells() == std::ssize(boxes) ? std::optional(split) : std::nullopt;
}

Decomposition decompose(const Domain& domain, const Point& split, int ranks, int devices_each) {
  Decomposition parts;
  Index number = 0;
  for_each_node({{}, split}, [&](const Point& block) {
    Box box = domain.box();
    for (int axis = 0; axis < 3; ++axis) box = share(box, axis, block[axis], split[axis]);
    const auto device = static_cast<int>(number++ * ranks * devices_each / (split[0] * split[1] * split[2]));
    if (!box.empty()) parts.push_back({box, {device / devices_each, device % devices_each}});
  });
  return parts;
}

}  // namespace exastep
