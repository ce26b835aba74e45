#pragma once

#include "analysis/conductances.hpp"
#include "analysis/outcome.hpp"
#include "analysis/system_properties.hpp"
#include "linear/deviation.hpp"

namespace exastep {

/// When a steady solve stops: at an error that is small beside the field's range and the largest flux, or at a limit.
class Criterion {
 public:
  /// Collective. `found` is of the starting field. The tolerance and the limit are the
  /// problem's.
  Criterion(Model& model, const SystemProperties& found) : Criterion(model, found, conductances_of(model)) {}
  Criterion(const Model& model, const SystemProperties& found, const Conductances& conductances);

  [[nodiscard]] const Conductances& conductances() const { return conductances_; }
  /// An error of the field counts as its share of this.
  [[nodiscard]] double field_scale(double range, double magnitude) const;
  /// An error of the fluxes counts as its share of this, in the unit of the model's equations.
  [[nodiscard]] double flux_scale(const Fluxes& fluxes, double field_scale) const;
  /// The share that rounding the solution to the field's precision costs. No iteration removes it.
  [[nodiscard]] double storage_error(const FieldStatistics& found) const;
  /// The record's `error_estimate`, for a field that is that far from the solution.
  [[nodiscard]] double estimate(const FieldStatistics& found, const Deviation& error) const;
  /// From the problem's units.
  [[nodiscard]] double flux_in_unit(double flux) const;

  /// The shortfalls of a solve, in `unit`: "sweeps" or "iterations".
  [[nodiscard]] std::string limit_reached_text(const Outcome& outcome, const char* unit) const;
  [[nodiscard]] std::string stalled_text(const Outcome& outcome, const char* unit, const std::string& remedy) const;

  double tolerance;
  std::optional<Index> limit;  ///< Of the model's iterations, in all.

 private:
  const Model& model_;
  Conductances conductances_;
  double level_error_;        ///< What rounding the sources may do to a level that only sinks set.
  double uniform_scale_ = 0;  ///< Above 0 if the data show that the solution is uniform, and so has no range or flux.
};

/// For a residual that has stalled at the rounding of that precision.
std::string floor_remedy(Precision precision);

}  // namespace exastep
