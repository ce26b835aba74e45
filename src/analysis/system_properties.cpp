#include "analysis/system_properties.hpp"

#include "analysis/node_walk.hpp"
#include "model/load.hpp"
#include "mpi/exact_sum.hpp"

#include "base/phase.hpp"

namespace exastep {
namespace {

struct Sums {
  Squares right_hand_side;
  Squares residual;
  ExactSum net_source;
  ExactSum gross_source;
  bool any_dirichlet = false;
  bool any_sink = false;
  bool any_insulator = false;
  ValueRange field;

  void merge(const Sums& other) {
    right_hand_side.merge(other.right_hand_side);
    residual.merge(other.residual);
    net_source.add(other.net_source);
    gross_source.add(other.gross_source);
    any_dirichlet |= other.any_dirichlet;
    any_sink |= other.any_sink;
    any_insulator |= other.any_insulator;
    field.merge(other.field);
  }
};

/// Beyond cells, such a side is a Robin term, but it holds the solution as firmly as one that goes through points.
bool on_value_side(const Problem& problem, const Point& at) {
  for (int side = 0; side < max_sides; ++side) {
    if (problem.sides[side].value && problem.grid.domain.boundary_position(side) == at[side / 2]) return true;
  }
  return false;
}

/// The field with every free node at 0.
Patch dirichlet_values(const Model& model, const BlockOperator& op, const Patch& field) {
  Patch dirichlet(field.box());
  for (int side = 0; side < max_sides; ++side) {
    if (model.equation.boundaries[side] != BoundaryKind::dirichlet) continue;
    for_each_node(model.field.domain().on_side(field.box(), side), [&](const Point& at) { dirichlet[at] = field[at]; });
  }
  if (op.count_fixed(field.box()) > 0) {
    for_each_node(field.box(), [&](const Point& at) {
      if (op.is_fixed(at)) dirichlet[at] = field[at];
    });
  }
  return dirichlet;
}

}  // namespace

SystemProperties properties_of(Model& model) {
  const Phase phase("inspect");
  Sums total;
  const auto take = [&](BlockOperator& /*op*/, const Box& /*box*/, const InnerSums& inner) {
    const InnerFindings& found = inner.found;
    total.merge({found.right_hand_side, found.residual, inner.net_source, inner.gross_source, found.any_dirichlet,
                 found.any_sink, found.any_insulator, found.field});
  };
  walk_patches(model, model.field.domain().box(), take,
               [&](const BlockOperator& op, const Box& box, const LocalSystem& system) {
                 const Patch dirichlet = dirichlet_values(model, op, system.field);
                 walk_nodes(model, op, system, box, total, [&](Sums& sums, const Node& node) {
                   sums.field.merge({system.field[node.at], largest_double, system.field[node.at]});
                   sums.any_dirichlet |= node.dirichlet;
                   if (node.dirichlet) return;
                   const NodeEquation<double>& equation = node.equation;
                   sums.any_sink |= equation.sink > 0;
                   sums.any_dirichlet |= equation.sink > 0 && on_value_side(model.problem, node.at);
                   sums.any_insulator |= !system.conducts(node.at);
                   if (!node.signature.steady) return;
                   sums.right_hand_side.add(node.residual(dirichlet));
                   sums.residual.add(node.residual(system.field));
                   if (equation.rhs == 0) return;
                   sums.net_source.add(node.share * equation.rhs);
                   sums.gross_source.add(node.share * std::abs(equation.rhs));
                 });
               });

  const Communicator& group = model.field.group();
  return {norm_of(total.right_hand_side, group),
          norm_of(total.residual, group),
          total.net_source.total(group),
          total.gross_source.total(group),
          group.any(total.any_dirichlet),
          group.any(total.any_sink),
          group.any(total.any_insulator),
          group.reduced(total.field.least, Reduce::min),
          group.reduced(total.field.greatest, Reduce::max)};
}

StepLimits step_limits(Model& model, const Box& nodes) {
  const Phase phase("inspect");
  InnerFindings total;
  const auto take = [&](BlockOperator& /*op*/, const Box& /*box*/, const InnerSums& inner) {
    total.merge(inner.found);
  };
  walk_patches(model, nodes, take, [&](const BlockOperator& op, const Box& box, const LocalSystem& system) {
    walk_nodes(model, op, system, box, total, [](InnerFindings& found, const Node& node) {
      if (!node.dirichlet) found.add_equation(node.equation, node.signature.dims);
    });
  });
  std::array rates{total.stable_rate, total.monotone_rate};
  model.field.group().reduce_all(rates, Reduce::max);
  const double time_unit = model.unit * uniform_property(model.problem.capacity);
  return {time_unit / rates[0], time_unit / rates[1]};
}

}  // namespace exastep
