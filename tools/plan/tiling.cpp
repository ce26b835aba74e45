#include "tools/plan/tiling.hpp"

#include <limits>
#include <map>

namespace exastep::plan {

Point Tiling::block() const {
  return {divide_up(domain.points[0], split[0]), divide_up(domain.points[1], split[1]),
          divide_up(domain.points[2], split[2])};
}

double Tiling::nodes_with(double layers) const {
  double nodes = 1;
  for (int axis = 0; axis < 3; ++axis)
    nodes *= std::max(0.0, static_cast<double>(block()[axis]) + halos(axis) * layers);
  return nodes;
}

Index Tiling::deepest_halo() const {
  Index deepest = std::numeric_limits<Index>::max();
  for (int axis = 0; axis < 3; ++axis) {
    if (split[axis] > 1) deepest = std::min(deepest, domain.points[axis] / split[axis]);
  }
  return deepest;
}

std::vector<Messages> Tiling::messages(Index halo, Index devices_a_machine) const {
  const auto number_of = [&](const Point& place) { return place[0] + split[0] * (place[1] + split[1] * place[2]); };
  const Index first = round_down(number_of({split[0] / 2, split[1] / 2, split[2] / 2}), devices_a_machine);
  const Point shape = block();
  std::vector<Messages> all;
  for (Index device = first; device < std::min(first + devices_a_machine, devices()); ++device) {
    const Point place{device % split[0], device / split[0] % split[1], device / split[0] / split[1]};
    Messages& own = all.emplace_back();
    std::map<Index, double> nodes_for;
    for_each_node(grown(box_at({}), 1, domain.dims), [&](const Point& step) {
      Point peer{};
      std::array<double, 3> extent{};
      for (int axis = 0; axis < 3; ++axis) {
        peer[axis] = (place[axis] + step[axis] + split[axis]) % split[axis];
        if (peer[axis] != place[axis] + step[axis] && !domain.periodic[axis]) return;
        extent[axis] = static_cast<double>(step[axis] == 0 ? shape[axis] : halo);
      }
      if (peer == place) return;
      nodes_for[number_of(peer)] += extent[0] * extent[1] * extent[2];
      own.rows += extent[1] * extent[2];
    });
    for (const auto& [peer, nodes] : nodes_for)
      (round_down(peer, devices_a_machine) == first ? own.within : own.between).push_back(nodes);
  }
  return all;
}

std::vector<Point> splits_of(Index devices, const Point& most) {
  std::vector<Index> divisors;
  for (Index divisor = 1; divisor <= devices; ++divisor) {
    if (devices % divisor == 0) divisors.push_back(divisor);
  }
  std::vector<Point> splits;
  for (const Index x : divisors) {
    for (const Index y : divisors) {
      const Index z = devices / x / y;
      if (x * y * z == devices && x <= most[0] && y <= most[1] && z <= most[2]) splits.push_back({x, y, z});
    }
  }
  return splits;
}

}  // namespace exastep::plan
