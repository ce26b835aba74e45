#include "analysis/conductances.hpp"

#include "analysis/surveys.hpp"
#include "model/robin_sampler.hpp"

namespace exastep {
namespace {

double total_absorption(Model& model) {
  if (!model.equation.signature.has_interior_sinks()) return 0;
  if (!model.total_absorption) {
    const double own = survey_of(model, Goal::limits, model.field.domain().box()).found.absorption;
    model.total_absorption = model.field.group().reduced(own, Reduce::sum);
  }
  return *model.total_absorption;
}

}  // namespace

SideSinks side_sinks(Model& model) {
  const Grid& grid = model.problem.grid;
  const Communicator& group = model.field.group();
  SideSinks found;
  ExactSum sum;
  for (int side = 0; side < max_sides; ++side) {
    if (model.equation.boundaries[side] != BoundaryKind::robin) continue;
    ValueRange& range = found.ranges[side];
    const bool has_value = model.problem.sides[side].value.has_value();
    if (const std::optional<RobinValues> uniform = uniform_robin(model, side)) {
      range = range_of(uniform->sink);
      if (has_value) continue;
      const double cells = grid.volume() / grid.cell_volume() / static_cast<double>(grid.intervals(side / 2));
      found.total += uniform->sink * cells * grid.share(side / 2, 0);
      continue;
    }
    for (const BlockOperator& op : model.operators) {
      if (const std::optional<ValueRange>& held = op.held_sinks(side)) {
        range.merge(*held);
        continue;
      }
      const Patch& sink = op.robin(side).sink;
      for_each_node(intersect(sink.box(), op.owned()), [&](const Point& at) {
        range.merge(range_of(sink[at]));
        if (sink[at] > 0 && !has_value) sum.add(grid.share(at) * sink[at]);
      });
    }
    range = merged_over(group, range);
  }
  found.total += sum.total(group);
  return found;
}

Conductances conductances_of(Model& model) {
  const Problem& problem = model.problem;
  const Domain& domain = problem.grid.domain;
  Conductances found;
  if (model.conductivity().greatest > 0)
    found.medium = {model.conductivity().least_positive, model.conductivity().greatest};
  found.medium.least_capacity = model.capacity().least;

  // Along an axis with a value at one end, the rise is a parabola. Otherwise heat may have to cross every axis.
  double along_dirichlet_axis = HUGE_VAL;
  double across_all = 0;
  found.least = found.medium.least;
  for (int axis = 0; axis < domain.dims; ++axis) {
    const double weight =
        std::max(model.equation.weight[axis], domain.points[axis] == 1 ? half_cell_weight(problem.grid, axis) / 2 : 0);
    const double rise = std::pow(static_cast<double>(domain.points[axis]), 2) / (2 * weight * found.medium.least);
    const int ends =
        (problem.sides[std::size_t{2} * axis].value ? 1 : 0) + (problem.sides[std::size_t{2} * axis + 1].value ? 1 : 0);
    if (ends > 0) along_dirichlet_axis = std::min(along_dirichlet_axis, rise / (ends * ends));
    if (domain.points[axis] == 1) continue;
    across_all += rise;
    found.least = std::min(found.least, weight * found.medium.least);
  }

  const SideSinks sinks = side_sinks(model);
  for (const ValueRange& range : sinks.ranges) found.least = std::min(found.least, range.least_positive);
  const bool holds = std::isfinite(along_dirichlet_axis) || !problem.fixed.empty();
  const double sink = sinks.total + (holds ? 0 : total_absorption(model));
  found.drains = holds || sink > 0;
  found.resistance = std::isfinite(along_dirichlet_axis) ? along_dirichlet_axis : across_all;
  if (!holds && sink > 0) found.level_resistance = 1 / sink;
  found.resistance += domain.nodes() * found.level_resistance;
  const double least_absorption = model.ranges[Coefficient::absorption].least * model.unit;
  if (least_absorption > 0) found.resistance = std::min(found.resistance, 1 / least_absorption);
  return found;
}

}  // namespace exastep
