#include "analysis/fluxes.hpp"

#include <map>

#include "base/phase.hpp"
#include "equation/field_checks.hpp"
#include "mpi/exact_sum.hpp"
#include "model/load.hpp"
#include "analysis/node_walk.hpp"
#include "time/planning/signals.hpp"

namespace exastep {
namespace {

/// One node's part of a flux.
struct Share {
  double flux = 0;
  double conductance = 0;  ///< What turns the node's rounding into an error of that.
};

struct FluxSums {
  std::map<std::size_t, ExactSum> totals;  ///< The sides, then the regions.
  ExactSum gross;
  ExactSum rounding;

  void add(std::size_t number, const Node& node, const Share& share, double value) {
    totals[number].add(node.share * share.flux);
    gross.add(node.share * std::abs(share.flux));
    rounding.add(node.share * share.conductance * std::abs(value));
  }

  void merge(const FluxSums& other) {
    for (const auto& [number, sum] : other.totals) totals[number].add(sum);
    gross.add(other.gross);
    rounding.add(other.rounding);
  }
};

/// Sums the fluxes of one patch. Each comes from a difference of values, so no digit is lost to an offset.
class PatchFluxes {
 public:
  PatchFluxes(const Model& model, Block& block, const Box& box, bool compensated)
      : model_(model), block_(block), box_(box), system_(block.fetch(box, model.equations)) {
    if (compensated) low_ = block.read(Quantity::spare, system_.field.box());
  }

  void add_side(int side, FluxSums& total) const {
    const bool is_held = model_.equations.walls[side] == WallKind::held;
    walk_nodes(model_, block_, system_, box_, total, [&](FluxSums& sums, const Node& node) {
      if (is_held && block_.is_fixed(node.at)) return;
      sums.add(side, node, is_held ? of_held_wall(side, node) : of_fed_wall(side, node), system_.field[node.at]);
    });
  }

  void add_regions(FluxSums& total) const {
    std::vector<std::size_t> owner(box_.cells());
    const Layout layout = Layout::dense(box_);
    for_each_fixed(model_.problem, box_,
                   [&](std::size_t region, const Point& at) { owner[layout.index(at)] = region; });
    for_each_node(box_, [&](const Point& at) {
      if (!block_.is_fixed(at)) return;
      const Node node(model_, block_, system_, at);
      const std::size_t region = owner[layout.index(at)];
      Share share{storing(node, model_.problem.fixed[region].value) - residual(node)};
      for (int side = 0; side < 2 * node.terms.dims; ++side) {
        if (!block_.is_fixed(beside(at, side))) share.conductance += node.balance.weight[side];
      }
      total.add(max_sides + region, node, share, system_.field[at]);
    });
  }

 private:
  static Point beside(Point at, int side) {
    at[side / 2] += side % 2 == 0 ? -1 : 1;
    return at;
  }

  [[nodiscard]] double low(const Point& at) const { return low_.values.empty() ? 0 : low_[at]; }

  [[nodiscard]] double from_neighbour(const Node& node, int side) const {
    const Point other = beside(node.at, side);
    return node.balance.weight[side] * ((system_.field[other] - system_.field[node.at]) + (low(other) - low(node.at)));
  }

  [[nodiscard]] bool is_fed(const Point& at, int side) const {
    return model_.equations.walls[side] == WallKind::fed && system_.op.walls[side].position == at[side / 2];
  }

  [[nodiscard]] double from_wall(const Point& at, int side) const {
    const WallTerms& wall = block_.wall(side);
    return wall.leak[at] > 0 ? wall.leak[at] * ((wall.ambient[at] - system_.field[at]) - low(at)) : wall.inflow[at];
  }

  [[nodiscard]] double residual(const Node& node) const {
    double sum = node.material.source;
    for (int side = 0; side < 2 * node.terms.dims; ++side)
      sum += from_neighbour(node, side) + (is_fed(node.at, side) ? from_wall(node.at, side) : 0);
    return sum;
  }

  [[nodiscard]] double capacity_of(const Node& node) const {
    return model_.unit * uniform_property(model_.problem.capacity) / node.material.inverse_capacity;
  }

  /// The rate at which a node stores heat as it follows `level`.
  [[nodiscard]] double storing(const Node& node, const Field& level) const {
    return level.changes() ? capacity_of(node) * slope_of(level, model_.problem.grid, node.at, model_.time) : 0;
  }

  [[nodiscard]] Share of_fed_wall(int side, const Node& node) const {
    constexpr double stiff = 1e3;
    const double leak = block_.wall(side).leak[node.at];
    double inward = 0;
    for (const double weight : node.balance.weight) inward += weight;
    const bool is_stiff = model_.implicit_step && !node.held && !model_.problem.grid.cells &&
                          leak > stiff * (inward + capacity_of(node) / *model_.implicit_step);
    if (!is_stiff) return {from_wall(node.at, side), leak};
    // Such a node is as good as held. Its drop from the ambient is mostly rounding, but its balance gives the flux.
    double excess = residual(node);
    for (int other = 0; other < max_sides; ++other) {
      if (!is_fed(node.at, other)) continue;
      excess -=
          block_.wall(other).leak[node.at] / node.balance.leak * storing(node, model_.problem.sides[other].ambient);
    }
    return {from_wall(node.at, side) - leak / node.balance.leak * excess, inward};
  }

  /// Where held sides meet, each supplies what flows along its own axis, and they share the rest equally.
  [[nodiscard]] Share of_held_wall(int side, const Node& node) const {
    double rest = residual(node);
    double stored = 0;
    int held_sides = 0;
    for (int other = 0; other < max_sides; ++other) {
      const Wall<double>& wall = system_.op.walls[other];
      if (!wall.held || wall.position != node.at[other / 2]) continue;
      rest -= from_neighbour(node, other ^ 1);
      stored += storing(node, *model_.problem.sides[other].value);
      ++held_sides;
    }
    return {(stored / held_sides - rest) / held_sides - from_neighbour(node, side ^ 1), node.balance.weight[side ^ 1]};
  }

  const Model& model_;
  Block& block_;
  Box box_;
  LocalSystem system_;
  Patch low_;  ///< Empty unless the field is compensated.
};

}  // namespace

double Fluxes::largest() const {
  double found = 0;
  for (const auto& each : totals) found = std::max(found, std::abs(each.second));
  return found;
}

double& Fluxes::of(const std::string& name) {
  return std::ranges::find(totals, name, &NamedValues::value_type::first)->second;
}

NamedValues flux_names(const Problem& problem) {
  NamedValues names;
  if (!problem.taps.empty()) return names;  // Weights do not say what flows.
  for (int side = 0; side < max_sides; ++side) {
    if (problem.grid.domain.is_wall(side)) names.emplace_back(side_names[side], 0);
  }
  for (const FixedRegion& region : problem.fixed) names.emplace_back(region.name, 0);
  return names;
}

Fluxes fluxes_of(Model& model, bool compensated) {
  const Phase phase("survey");
  const Problem& problem = model.problem;
  Fluxes fluxes{flux_names(problem)};
  if (fluxes.totals.empty()) return fluxes;
  FluxSums sums;
  for (Block& block : model.engine.blocks()) {
    for (int side = 0; side < max_sides; ++side) {
      if (model.equations.walls[side] == WallKind::insulated) continue;
      for (const Box& box : patch_boxes(problem.grid.domain.on_side(block.owned(), side)))
        PatchFluxes(model, block, box, compensated).add_side(side, sums);
    }
    for (const Box& box : problem.fixed.empty() ? std::vector<Box>() : patch_boxes(block.owned())) {
      if (block.count_fixed(box) > 0) PatchFluxes(model, block, box, compensated).add_regions(sums);
    }
  }
  const auto total = [&](const ExactSum& sum) {
    return sum.total(model.engine.group()) * problem.grid.cell_volume() / model.unit;
  };
  auto next = fluxes.totals.begin();
  for (std::size_t number = 0; number < max_sides + problem.fixed.size(); ++number) {
    if (number >= max_sides || problem.grid.domain.is_wall(static_cast<int>(number)))
      next++->second = total(sums.totals[number]);
  }
  fluxes.gross = total(sums.gross);
  if (!compensated) fluxes.rounding = total(sums.rounding) * epsilon_of(model.engine.stored_precision()) / 2;
  return fluxes;
}

}  // namespace exastep
