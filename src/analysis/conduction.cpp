#include "analysis/conduction.hpp"

#include <cmath>

#include "analysis/through_flow.hpp"

namespace exastep {
namespace {

/// What conducts, taken together.
struct Conductor {
  double fraction = 1;  ///< Of the volume, if it has one conductivity.
  std::optional<double> conductivity;
};

Conductor conductor_of(Model& model) {
  if (!model.equation.signature.varies(Coefficient::conductivity)) return {1, model.problem.conductivity.constant()};
  if (model.conductivity().least_positive < model.conductivity().greatest) return {};
  return {model.has_insulators() ? model.components().conducting_fraction(model.problem.grid) : 1,
          model.conductivity().greatest};
}

}  // namespace

bool is_connected(Model& model, int axis) {
  if (!model.has_insulators()) return true;
  const unsigned both = 3U << 2 * axis;
  const auto spans = [&](const Component& component) { return (component.sides & both) == both; };
  return model.field.group().any(std::ranges::any_of(model.components().fragments(), spans));
}

Conduction conduction_along(Model& model, int axis, double effective_conductivity) {
  Conduction found{axis_name(axis), effective_conductivity != 0, effective_conductivity, {}, {}};
  const Conductor conductor = conductor_of(model);
  if (conductor.conductivity) found.conducting_fraction = conductor.fraction;
  if (conductor.conductivity && effective_conductivity > 0)
    found.tortuosity_factor = conductor.fraction * *conductor.conductivity / effective_conductivity;
  return found;
}

std::optional<Conduction> conduction_of(Model& model, const Outcome& outcome) {
  const std::optional<Drive> drive = drive_of(model.problem);
  if (!drive) return std::nullopt;
  const int axis = drive->axis;
  // That no path exists is certain. Any other figure of an unfinished solve may be off by orders of magnitude.
  if (!is_connected(model, axis)) return conduction_along(model, axis, 0);
  if (outcome.shortfall) return std::nullopt;

  const Grid& grid = model.problem.grid;
  const Fluxes& fluxes = outcome.statistics.flux;
  // What enters and what leaves differ by the sum of the residuals.
  const double flux =
      (fluxes.of(side_names[std::size_t{2} * axis]) - fluxes.of(side_names[std::size_t{2} * axis + 1])) / 2;
  return conduction_along(model, axis, flux / (grid.volume() / grid.size[axis]) / (drive->drop() / grid.size[axis]));
}

}  // namespace exastep
