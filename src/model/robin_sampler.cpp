#include "model/robin_sampler.hpp"

namespace exastep {

RobinSampler::RobinSampler(const Model& model, int side, const Box& nodes, const Point& shift)
    : model_(model), side_(side), nodes_(nodes), shift_(shift) {
  const Grid& grid = model.problem.grid;
  if (!grid.cells) return;
  conductance_ = sample_checked(grid, model.problem.conductivity, nodes, Sign::not_negative);
  for (double& value : conductance_.values) value *= 2 / grid.spacing(side / 2);
}

const Patch& RobinSampler::sampled(const Field& field, Sign sign, double time, Patch& kept) const {
  if (kept.values.empty() || field.changes()) {
    kept = sample_checked(model_.problem.grid.with_nodes_on(side_), field, field.constant() ? box_at(nodes_.lo) : nodes_, sign, time);
  }
  return kept;
}

void RobinSampler::write(double time, RobinTerms& terms) {
  const Grid& grid = model_.problem.grid;
  const Side& given = model_.problem.sides[side_];
  const int axis = side_ / 2;
  const Precision precision = model_.field.precision();
  const double per_volume = model_.unit / (grid.spacing(axis) * grid.share(axis, nodes_.lo[axis]));
  // Beyond cells, a value is an ambient with no resistance of its own.
  const Field& outside = given.value ? *given.value : given.ambient;
  const Field& passage = given.value ? model_.problem.conductivity : given.transfer;
  const Patch& flux = sampled(given.flux, Sign::any, time, flux_);
  const Patch& transfer = sampled(given.transfer, Sign::not_negative, time, transfer_);
  const Patch& ambient = sampled(outside, Sign::any, time, ambient_);
  const auto stored = [&](const Field& field, double value) {
    const double own = rounded(value, precision);
    return std::isfinite(own) ? own : storable(field, value, precision);
  };
  std::size_t node = 0;
  const auto of = [&](const Patch& patch) { return patch.values[patch.values.size() == 1 ? 0 : node]; };
  for_each_node(shifted(nodes_, shift_), [&](const Point& at) {
    double conductance = of(transfer);
    if (grid.cells) conductance = given.value ? of(conductance_) : 1 / (1 / conductance + 1 / of(conductance_));
    const Index index = terms.sink.layout.index(at);
    const double sink = terms.sink.values[index] = stored(passage, conductance * per_volume);
    if (sink > 0) terms.ambient.values[index] = stored(outside, of(ambient) + of(flux) * per_volume / sink);
    terms.rhs.values[index] = stored(sink > 0 ? outside : given.flux, of(flux) * per_volume + sink * of(ambient));
    ++node;
  });
}

std::optional<RobinValues> uniform_robin(const Model& model, int side) {
  const Problem& problem = model.problem;
  const Side& given = problem.sides[side];
  const bool is_uniform = given.flux.constant() && given.transfer.constant() &&
                          (given.value ? *given.value : given.ambient).constant() &&
                          (!problem.grid.cells || problem.conductivity.constant());
  if (model.equation.boundaries[side] != BoundaryKind::robin || !is_uniform) return std::nullopt;
  const Box node = box_at(problem.grid.domain.on_side(problem.grid.domain.box(), side).lo);
  RobinTerms terms{Patch(node), Patch(node), Patch(node)};
  RobinSampler(model, side, node, {}).write(0, terms);
  return RobinValues{terms.rhs.values[0], terms.sink.values[0], terms.ambient.values[0]};
}

}  // namespace exastep
