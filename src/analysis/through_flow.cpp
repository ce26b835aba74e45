#include "analysis/through_flow.hpp"

namespace exastep {
namespace {

/// Components that conductivity 0 cuts off from one side have the other's value, and closed ones the starting value.
/// All else lies between the two sides' values.
std::optional<Interval> extremes_of(Model& model, const Drive& drive) {
  const bool sides_will_do = !model.problem.grid.cells || model.problem.wants_only_conduction;
  const Interval sides = hull(drive.low_side, drive.high_side);
  if (!model.has_insulators()) return sides_will_do ? std::optional(sides) : std::nullopt;
  enum : std::size_t { neither, low_only, high_only, both };
  std::array<Index, 4> touching{};
  for (const Component& component : model.components().fragments()) ++touching[component.sides >> 2 * drive.axis & 3];
  model.field.group().reduce_all(touching, Reduce::sum);
  if (touching[both] == 0 || (!sides_will_do && (touching[low_only] == 0 || touching[high_only] == 0)))
    return std::nullopt;
  if (touching[neither] == 0) return sides;
  const std::optional<double>& start = model.problem.initial.constant();
  return start ? std::optional(hull(sides, *start)) : std::nullopt;
}

}  // namespace

std::optional<Drive> drive_of(const Problem& problem) {
  if (problem.time || problem.source.constant() != 0.0 || problem.absorption.constant() != 0.0 ||
      !problem.fixed.empty())
    return std::nullopt;
  const auto& sides = problem.sides;
  if (std::count_if(sides.begin(), sides.end(), [](const Side& side) { return !side.is_insulated(); }) != 2) {
    return std::nullopt;
  }
  const auto level = [&](int side) {
    const std::optional<Field>& value = sides[side].value;
    return value ? value->constant() : std::nullopt;
  };
  for (int axis = 0; axis < problem.grid.domain.dims; ++axis) {
    const std::optional<double> low = level(2 * axis);
    const std::optional<double> high = level(2 * axis + 1);
    if (low && high && *low != *high) return Drive{axis, *low, *high};
  }
  return std::nullopt;
}

std::optional<ThroughFlow> through_flow_of(Model& model) {
  if (model.is_field_wanted || !model.problem.probes.empty() || model.field.precision() != Precision::f64)
    return std::nullopt;
  const std::optional<Drive> drive = drive_of(model.problem);
  const std::optional<Interval> extremes = drive ? extremes_of(model, *drive) : std::nullopt;
  return extremes ? std::optional(ThroughFlow{*drive, *extremes}) : std::nullopt;
}

void ThroughFlow::correct(const Model& model, FieldStatistics& found) const {
  std::tie(found.min, found.max) = std::pair(extremes.lo, extremes.hi);
  // What a node's residual adds to the domain would leave by the low side in the share that its value has of the drop.
  const double excess = (found.weighted_residual - drive.high_side * found.net_residual) / drive.drop();
  const char* inlet = side_names[std::size_t{2} * drive.axis];
  const double flux = found.flux.of(inlet) - excess * model.problem.grid.cell_volume() / model.unit;
  found.flux.set(inlet, flux);
  found.flux.set(side_names[std::size_t{2} * drive.axis + 1], -flux);
}

}  // namespace exastep
