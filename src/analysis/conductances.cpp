#include "analysis/conductances.hpp"

#include "mpi/exact_sum.hpp"

namespace exastep {

Conductances conductances_of(Model& model) {
  const Problem& problem = model.problem;
  const Domain& domain = problem.grid.domain;
  const Communicator& group = model.engine.group();
  Conductances found;
  if (model.greatest_conductivity > 0) found.medium = {model.least_conductivity, model.greatest_conductivity};
  found.medium.least_capacity = model.least_capacity;

  // Along an axis with a value at one end, the rise is a parabola. Otherwise heat may have to cross every axis.
  double along_held_axis = HUGE_VAL;
  double across_all = 0;
  found.least = found.medium.least;
  for (int axis = 0; axis < domain.dims; ++axis) {
    const double weight =
        std::max(model.equations.weight[axis], domain.points[axis] == 1 ? half_cell_weight(problem.grid, axis) / 2 : 0);
    const double rise = std::pow(static_cast<double>(domain.points[axis]), 2) / (2 * weight * found.medium.least);
    const int ends =
        (problem.sides[std::size_t{2} * axis].value ? 1 : 0) + (problem.sides[std::size_t{2} * axis + 1].value ? 1 : 0);
    if (ends > 0) along_held_axis = std::min(along_held_axis, rise / (ends * ends));
    if (domain.points[axis] == 1) continue;
    across_all += rise;
    found.least = std::min(found.least, weight * found.medium.least);
  }

  ExactSum leaks;
  for (Block& block : model.engine.blocks()) {
    for (int side = 0; side < max_sides; ++side) {
      const Patch& leak = block.wall(side).leak;
      for_each_node(intersect(leak.box(), block.owned()), [&](const Point& at) {
        leaks.add(problem.grid.share(at) * leak[at]);
        if (leak[at] > 0) found.least = std::min(found.least, leak[at]);
      });
    }
  }
  found.least = group.reduced(found.least, Reduce::min);
  const double leak = leaks.total(group);
  const bool holds = std::isfinite(along_held_axis) || !problem.fixed.empty();
  found.drains = holds || leak > 0;
  found.resistance = std::isfinite(along_held_axis) ? along_held_axis : across_all;
  if (!holds && leak > 0) found.resistance += domain.nodes() / leak;
  return found;
}

}  // namespace exastep
