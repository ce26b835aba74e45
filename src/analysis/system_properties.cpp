#include "analysis/system_properties.hpp"

#include "mpi/exact_sum.hpp"
#include "model/load.hpp"
#include "analysis/node_walk.hpp"

#include "base/phase.hpp"

namespace exastep {
namespace {

struct Sums {
  Squares right_hand_side;
  Squares residual;
  ExactSum net_inflow;
  ExactSum gross_inflow;
  bool any_held = false;
  bool any_leak = false;
  bool any_insulator = false;
  ValueRange field;

  void merge(const Sums& other) {
    right_hand_side.merge(other.right_hand_side);
    residual.merge(other.residual);
    net_inflow.add(other.net_inflow);
    gross_inflow.add(other.gross_inflow);
    any_held |= other.any_held;
    any_leak |= other.any_leak;
    any_insulator |= other.any_insulator;
    field.merge(other.field);
  }
};

/// The inverses of the steps' limits.
struct Rates {
  double stable = 0;
  double monotone = 0;

  void merge(const Rates& other) {
    stable = std::max(stable, other.stable);
    monotone = std::max(monotone, other.monotone);
  }
};

/// Beyond cells, such a side is a leak, but it holds the solution as firmly as one that goes through points.
bool on_value_side(const Problem& problem, const Point& at) {
  for (int side = 0; side < max_sides; ++side) {
    if (problem.sides[side].value && problem.grid.domain.wall_position(side) == at[side / 2]) return true;
  }
  return false;
}

/// The field with every free node at 0.
Patch held_values(const Model& model, const Block& block, const Patch& field) {
  Patch held(field.box());
  for (int side = 0; side < max_sides; ++side) {
    if (model.equations.walls[side] != WallKind::held) continue;
    for_each_node(model.engine.domain().on_side(field.box(), side), [&](const Point& at) { held[at] = field[at]; });
  }
  if (block.count_fixed(field.box()) > 0) {
    for_each_node(field.box(), [&](const Point& at) {
      if (block.is_fixed(at)) held[at] = field[at];
    });
  }
  return held;
}

}  // namespace

Inspection inspect(Model& model) {
  const Phase phase("inspect");
  Sums total;
  const auto take = [&](Block& /*block*/, const Box& /*box*/, const InnerSums& inner) {
    const InnerFindings& found = inner.found;
    total.merge({found.right_hand_side, found.residual, inner.net_inflow, inner.gross_inflow, found.any_held, false,
                 found.any_insulator, found.field});
  };
  walk_patches(model, model.engine.domain().box(), take,
               [&](const Block& block, const Box& box, const LocalSystem& system) {
                 const Patch held = held_values(model, block, system.field);
                 walk_nodes(model, block, system, box, total, [&](Sums& sums, const Node& node) {
                   sums.field.merge({system.field[node.at], largest_double, system.field[node.at]});
                   sums.any_held |= node.held;
                   if (node.held) return;
                   const Balance<double>& balance = node.balance;
                   sums.any_leak |= balance.leak > 0;
                   sums.any_held |= balance.leak > 0 && on_value_side(model.problem, node.at);
                   sums.any_insulator |= !system.conducts(node.at);
                   if (!node.terms.steady) return;
                   sums.right_hand_side.add(node.residual(held));
                   sums.residual.add(node.residual(system.field));
                   if (balance.inflow == 0) return;
                   sums.net_inflow.add(node.share * balance.inflow);
                   sums.gross_inflow.add(node.share * std::abs(balance.inflow));
                 });
               });

  const Communicator& group = model.engine.group();
  return {norm_of(total.right_hand_side, group),
          norm_of(total.residual, group),
          total.net_inflow.total(group),
          total.gross_inflow.total(group),
          group.any(total.any_held),
          group.any(total.any_leak),
          group.any(total.any_insulator),
          group.reduced(total.field.least, Reduce::min),
          group.reduced(total.field.greatest, Reduce::max)};
}

StepLimits step_limits(Model& model, const Box& nodes) {
  const Phase phase("inspect");
  Rates total;
  const auto take = [&](Block& /*block*/, const Box& /*box*/, const InnerSums& inner) {
    total.merge({inner.found.rate, inner.found.rate});
  };
  walk_patches(model, nodes, take, [&](const Block& block, const Box& box, const LocalSystem& system) {
    walk_nodes(model, block, system, box, total, [](Rates& rates, const Node& node) {
      if (node.held) return;
      // By Gershgorin, no mode decays faster than twice the weights plus the leak.
      const double diagonal = diagonal_of(node.balance, node.terms);
      rates.merge({(diagonal - node.balance.leak / 2) * node.material.inverse_capacity,
                   diagonal * node.material.inverse_capacity});
    });
  });
  std::array rates{total.stable, total.monotone};
  model.engine.group().reduce_all(rates, Reduce::max);
  const double time_unit = model.unit * uniform_property(model.problem.capacity);
  return {time_unit / rates[0], time_unit / rates[1]};
}

}  // namespace exastep
