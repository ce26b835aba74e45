#include "solve/fluxes.hpp"

#include "solve/load.hpp"

namespace exastep {

void Fluxes::add(const Block& block, const Box& box, const LocalSystem& system) {
  if (!model_.problem.taps.empty()) return;
  for (int side = 0; side < max_sides; ++side) {
    const WallKind kind = model_.equations.walls[side];
    if (kind == WallKind::insulated) continue;
    const Wall<double>& wall = system.op.walls[side];
    for_each_node(model_.engine.domain().on_side(box, side), [&](const Point& at) {
      const Node node(model_, block, system, at);
      if (kind == WallKind::fed) {
        const Index index = index_in(wall, at.data());
        sums_[side].add(node.share * (wall.inflow[index] - wall.leak[index] * system.field[at]));
      } else if (!block.is_fixed(at)) {
        add_held_wall(side, node, system);
      }
    });
  }

  if (block.count_fixed(box) == 0) return;
  std::vector<std::size_t> owner(box.cells());
  const Layout layout = Layout::dense(box);
  for_each_fixed(model_.problem, box, [&](std::size_t region, const Point& at) { owner[layout.index(at)] = region; });
  for_each_node(box, [&](const Point& at) {
    if (!block.is_fixed(at)) return;
    const Node node(model_, block, system, at);
    sums_[max_sides + owner[layout.index(at)]].add(-node.share * node.residual(system.field));
  });
}

/// Where held sides meet, each supplies what flows along its own axis, and they share the rest equally.
void Fluxes::add_held_wall(int side, const Node& node, const LocalSystem& system) {
  double rest = node.residual(system.field);
  double own = 0;
  int held_sides = 0;
  for (int other = 0; other < max_sides; ++other) {
    const Wall<double>& wall = system.op.walls[other];
    if (!wall.held || wall.position != node.at[other / 2]) continue;
    Point inner = node.at;
    inner[other / 2] += other % 2 == 0 ? 1 : -1;
    const double along = node.balance.weight[other ^ 1] * (system.field[inner] - system.field[node.at]);
    if (other == side) own = along;
    rest -= along;
    ++held_sides;
  }
  sums_[side].add(-node.share * (own + rest / held_sides));
}

NamedValues Fluxes::totals() const {
  if (!model_.problem.taps.empty()) return {};  // Weights do not say what flows.
  const Problem& problem = model_.problem;
  const auto total = [&](std::size_t number) {
    return sums_[number].total(model_.engine.group()) * problem.grid.cell_volume() / model_.unit;
  };
  NamedValues fluxes;
  for (int side = 0; side < max_sides; ++side) {
    if (problem.grid.domain.is_wall(side)) fluxes.emplace_back(side_names[side], total(side));
  }
  for (std::size_t region = 0; region < problem.fixed.size(); ++region) {
    fluxes.emplace_back(problem.fixed[region].name, total(max_sides + region));
  }
  return fluxes;
}

}  // namespace exastep
