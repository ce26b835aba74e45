#include "analysis/conductances.hpp"

#include "analysis/fluxes.hpp"
#include "mpi/exact_sum.hpp"

namespace exastep {

Conductances conductances_of(Model& model) {
  const Problem& problem = model.problem;
  const Domain& domain = problem.grid.domain;
  const Communicator& group = model.field.group();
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

  ExactSum sinks;
  for (BlockOperator& op : model.operators) {
    for (int side = 0; side < max_sides; ++side) {
      const Patch& sink = op.robin(side).sink;
      for_each_node(intersect(sink.box(), op.owned()), [&](const Point& at) {
        sinks.add(problem.grid.share(at) * sink[at]);
        if (sink[at] > 0) found.least = std::min(found.least, sink[at]);
      });
    }
  }
  found.least = group.reduced(found.least, Reduce::min);
  const double sink = sinks.total(group) + absorption_of(model).total;
  const bool holds = std::isfinite(along_dirichlet_axis) || !problem.fixed.empty();
  found.drains = holds || sink > 0;
  found.resistance = std::isfinite(along_dirichlet_axis) ? along_dirichlet_axis : across_all;
  if (!holds && sink > 0) found.level_resistance = 1 / sink;
  found.resistance += domain.nodes() * found.level_resistance;
  const double least_absorption = model.ranges[Coefficient::absorption].least * model.unit;
  if (least_absorption > 0) found.resistance = std::min(found.resistance, 1 / least_absorption);
  return found;
}

}  // namespace exastep
