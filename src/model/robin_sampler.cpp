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
    kept = sample_checked(model_.problem.grid.with_nodes_on(side_), field, nodes_, sign, time);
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
  for_each_node(nodes_, [&](const Point& at) {
    double conductance = transfer[at];
    if (grid.cells) conductance = given.value ? conductance_[at] : 1 / (1 / conductance + 1 / conductance_[at]);
    const Point stored{at[0] + shift_[0], at[1] + shift_[1], at[2] + shift_[2]};
    const double sink = terms.sink[stored] = storable(passage, conductance * per_volume, precision);
    if (sink > 0) terms.ambient[stored] = storable(outside, ambient[at] + flux[at] * per_volume / sink, precision);
    terms.rhs[stored] =
        storable(sink > 0 ? outside : given.flux, flux[at] * per_volume + sink * ambient[at], precision);
  });
}

}  // namespace exastep
