#include "analysis/conduction.hpp"

#include <cmath>

#include "analysis/through_flow.hpp"

namespace exastep {
namespace {

bool is_connected(Model& model, int axis) {
  const unsigned both = 3U << 2 * axis;
  const auto spans = [&](const Component& component) { return (component.sides & both) == both; };
  return model.field.group().any(std::ranges::any_of(model.components().fragments(), spans));
}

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

std::optional<Conduction> conduction_of(Model& model, const Outcome& outcome) {
  const std::optional<Drive> drive = drive_of(model.problem);
  if (!drive) return std::nullopt;
  const int axis = drive->axis;
  Conduction found;
  found.axis = std::string(side_names[std::size_t{2} * axis], 1);
  found.connected = !model.has_insulators() || is_connected(model, axis);
  // That no path exists is certain. Any other figure of an unfinished solve may be off by orders of magnitude.
  if (outcome.shortfall && found.connected) return std::nullopt;
  const Conductor conductor = conductor_of(model);
  if (conductor.conductivity) found.conducting_fraction = conductor.fraction;
  if (!found.connected) return found;

  const Grid& grid = model.problem.grid;
  const Fluxes& fluxes = outcome.statistics.flux;
  // What enters and what leaves differ by the sum of the residuals.
  const double flux =
      (fluxes.of(side_names[std::size_t{2} * axis]) - fluxes.of(side_names[std::size_t{2} * axis + 1])) / 2;
  found.effective_conductivity = flux / (grid.volume() / grid.size[axis]) / (drive->drop() / grid.size[axis]);
  if (conductor.conductivity && found.effective_conductivity > 0) {
    found.tortuosity_factor = conductor.fraction * *conductor.conductivity / found.effective_conductivity;
  }
  return found;
}

}  // namespace exastep
