#include "analysis/fluxes.hpp"

#include <map>
#include <set>

#include "analysis/node_walk.hpp"
#include "base/phase.hpp"
#include "equation/field_checks.hpp"
#include "equation/slope.hpp"
#include "model/load.hpp"
#include "mpi/exact_sum.hpp"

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
  ExactSum absorbed;  ///< The sizes of absorption * u at Dirichlet nodes, which their sides and regions make up for.

  void add(std::size_t number, const Node& node, const Share& share, double value) {
    totals[number].add(node.share * share.flux);
    gross.add(node.share * std::abs(share.flux));
    rounding.add(node.share * share.conductance * std::abs(value));
    if (node.dirichlet)
      absorbed.add(node.share * node.equation.coefficients[Coefficient::absorption] * std::abs(value));
  }

  void merge(const FluxSums& other) {
    for (const auto& [number, sum] : other.totals) totals[number].add(sum);
    gross.add(other.gross);
    rounding.add(other.rounding);
    absorbed.add(other.absorbed);
  }
};

/// Sums the fluxes of one patch. Each comes from a difference of values, so no digit is lost to an offset.
class PatchFluxes {
 public:
  PatchFluxes(const Model& model, BlockOperator& op, const Box& box, bool compensated)
      : model_(model), op_(op), box_(box), system_(op.fetch(box)) {
    if (compensated) low_ = op.block().spare().read(system_.field.box());
  }

  void add_side(int side, FluxSums& total) const {
    const bool is_dirichlet = model_.equation.boundaries[side] == BoundaryKind::dirichlet;
    walk_nodes(model_, op_, system_, box_, total, [&](FluxSums& sums, const Node& node) {
      if (is_dirichlet && op_.is_fixed(node.at)) return;
      sums.add(side, node, is_dirichlet ? of_dirichlet_side(side, node) : of_robin_side(side, node),
               system_.field[node.at]);
    });
  }

  void add_regions(FluxSums& total) const {
    std::vector<std::size_t> owner(box_.cells());
    const Layout layout = Layout::dense(box_);
    for_each_fixed(model_.problem, box_,
                   [&](std::size_t region, const Point& at) { owner[layout.index(at)] = region; });
    for_each_node(box_, [&](const Point& at) {
      if (!op_.is_fixed(at)) return;
      const Node node(model_, op_, system_, at);
      const std::size_t region = owner[layout.index(at)];
      Share share{storing(node, model_.problem.fixed[region].value) - residual(node)};
      for (int side = 0; side < 2 * node.signature.dims; ++side) {
        if (!op_.is_fixed(beside(at, side))) share.conductance += node.equation.weight[side];
      }
      total.add(max_sides + region, node, share, system_.field[at]);
    });
  }

 private:
  static Point beside(Point at, int side) {
    at[side / 2] += side % 2 == 0 ? -1 : 1;
    return at;
  }

  [[nodiscard]] NodeInflows<double> inflows(const Node& node) const {
    return {system_.op, node.equation, node.at.data(), &system_.field[node.at],
            low_.values.empty() ? nullptr : &low_[node.at]};
  }

  [[nodiscard]] bool is_robin(const Point& at, int side) const {
    return model_.equation.boundaries[side] == BoundaryKind::robin &&
           system_.op.boundaries[side].position == at[side / 2];
  }

  [[nodiscard]] double residual(const Node& node) const { return inflows(node).total(node.signature); }

  [[nodiscard]] double capacity_of(const Node& node) const {
    return model_.unit * uniform_property(model_.problem.capacity) / node.inverse_capacity();
  }

  /// The rate at which a node stores heat as it follows `level`.
  [[nodiscard]] double storing(const Node& node, const Field& level) const {
    return level.changes() ? capacity_of(node) * slope_of(level, model_.problem.grid, node.at, model_.time) : 0;
  }

  [[nodiscard]] Share of_robin_side(int side, const Node& node) const {
    constexpr double stiff = 1e3;
    const double sink = op_.robin(side).sink[node.at];
    double inward = 0;
    for (const double weight : node.equation.weight) inward += weight;
    const bool is_stiff = model_.implicit_step && !node.dirichlet && !model_.problem.grid.cells &&
                          sink > stiff * (inward + capacity_of(node) / *model_.implicit_step);
    if (!is_stiff) return {inflows(node).through_boundary(side), sink};
    // Such a node is as good as a Dirichlet node. Its drop from the ambient is mostly rounding, but its balance gives
    // the flux.
    double excess = residual(node);
    for (int other = 0; other < max_sides; ++other) {
      if (!is_robin(node.at, other)) continue;
      excess -=
          op_.robin(other).sink[node.at] / node.equation.sink * storing(node, model_.problem.sides[other].ambient);
    }
    return {inflows(node).through_boundary(side) - sink / node.equation.sink * excess, inward};
  }

  /// Where Dirichlet sides meet, each supplies what flows along its own axis, and they share the rest equally.
  [[nodiscard]] Share of_dirichlet_side(int side, const Node& node) const {
    double rest = residual(node);
    double stored = 0;
    int dirichlet_sides = 0;
    for (int other = 0; other < max_sides; ++other) {
      const Boundary<double>& boundary = system_.op.boundaries[other];
      if (!boundary.dirichlet || boundary.position != node.at[other / 2]) continue;
      rest -= inflows(node).through_face(other ^ 1);
      stored += storing(node, *model_.problem.sides[other].value);
      ++dirichlet_sides;
    }
    return {(stored / dirichlet_sides - rest) / dirichlet_sides - inflows(node).through_face(side ^ 1),
            node.equation.weight[side ^ 1]};
  }

  const Model& model_;
  BlockOperator& op_;
  Box box_;
  LocalSystem system_;
  Patch low_;  ///< Empty unless the field is compensated.
};

/// What rounding the uniform levels does to the drop between two of them, at worst. Further digits of the field do not
/// make up for it.
double rounded_share_of_drops(const Model& model) {
  std::set<double> levels;
  for (const Field* level : model.problem.levels()) {
    if (level->constant()) levels.insert(*level->constant());
  }
  const auto loss = [&](double level) { return rounded(level, model.field.precision()) - level; };
  double share = 0;
  for (auto high = levels.begin(); high != levels.end(); ++high) {
    if (high == levels.begin()) continue;
    const double low = *std::prev(high);
    share = std::max(share, std::abs(loss(*high) - loss(low)) / (*high - low));
  }
  return share;
}

}  // namespace

double Fluxes::largest() const {
  double found = 0;
  for (const auto& each : totals) found = std::max(found, std::abs(each.second));
  return found;
}

double Fluxes::of(const std::string& name) const {
  return std::ranges::find(totals, name, &NamedValues::value_type::first)->second;
}

void Fluxes::set(const std::string& name, double flux) {
  std::ranges::find(totals, name, &NamedValues::value_type::first)->second = flux;
}

NamedValues flux_names(const Problem& problem) {
  NamedValues names;
  if (!problem.taps.empty()) return names;  // Weights do not say what flows.
  for (int side = 0; side < max_sides; ++side) {
    if (problem.grid.domain.is_boundary(side)) names.emplace_back(side_names[side], 0);
  }
  for (const FixedRegion& region : problem.fixed) names.emplace_back(region.name, 0);
  return names;
}

Absorption absorption_of(Model& model) {
  if (!model.equation.signature.has_interior_sinks()) return {};
  InnerFindings total;
  const auto take = [&](BlockOperator& /*op*/, const Box& /*box*/, const InnerSums& inner) {
    total.merge(inner.found);
  };
  walk_patches(model, model.field.domain().box(), take,
               [&](const BlockOperator& op, const Box& box, const LocalSystem& system) {
                 walk_nodes(model, op, system, box, total, [&](InnerFindings& found, const Node& node) {
                   if (!node.dirichlet) found.add_absorption(node.equation, system.field[node.at], node.share);
                 });
               });
  std::array sums{total.absorption, total.absorbed, total.gross_absorbed};
  model.field.group().reduce_all(sums, Reduce::sum);
  return {sums[0], sums[1], sums[2]};
}

Fluxes fluxes_of(Model& model, bool compensated) {
  const Phase phase("survey");
  const Problem& problem = model.problem;
  Fluxes fluxes{flux_names(problem)};
  const Absorption absorption = problem.time ? Absorption() : absorption_of(model);
  const double per_unit = problem.grid.cell_volume() / model.unit;
  fluxes.absorbed = absorption.net * per_unit;
  if (fluxes.totals.empty()) return fluxes;
  FluxSums sums;
  for (BlockOperator& op : model.operators) {
    for (int side = 0; side < max_sides; ++side) {
      if (model.equation.boundaries[side] == BoundaryKind::insulated) continue;
      for (const Box& box : patch_boxes(problem.grid.domain.on_side(op.owned(), side)))
        PatchFluxes(model, op, box, compensated).add_side(side, sums);
    }
    for (const Box& box : problem.fixed.empty() ? std::vector<Box>() : patch_boxes(op.owned())) {
      if (op.count_fixed(box) > 0) PatchFluxes(model, op, box, compensated).add_regions(sums);
    }
  }
  const auto total = [&](const ExactSum& sum) {
    return sum.total(model.field.group()) * problem.grid.cell_volume() / model.unit;
  };
  auto next = fluxes.totals.begin();
  for (std::size_t number = 0; number < max_sides + problem.fixed.size(); ++number) {
    if (number >= max_sides || problem.grid.domain.is_boundary(static_cast<int>(number)))
      next++->second = total(sums.totals[number]);
  }
  fluxes.gross = total(sums.gross);
  fluxes.rounding = total(sums.rounding) * epsilon_of(model.field.stored_precision()) / 2;
  // The level at which the source balances absorption is off by five roundings: of those two, of their product and
  // difference in a residual, and of a side's value.
  const double half_digit = epsilon_of(model.field.precision()) / 2;
  const double of_balance =
      5 * (std::min(fluxes.rounding, absorption.gross * per_unit * half_digit) + total(sums.absorbed) * half_digit);
  if (compensated) fluxes.rounding = std::min(fluxes.rounding, rounded_share_of_drops(model) * fluxes.gross);
  fluxes.rounding += of_balance;
  return fluxes;
}

}  // namespace exastep
