#pragma once

#include "analysis/conductances.hpp"
#include "analysis/statistics.hpp"

namespace exastep {

/// What a steady solve's errors are measured by: the field's range, and the largest flux.
class SteadyAccuracy {
 public:
  /// Collective. `first_size` is the greatest size of the starting field.
  SteadyAccuracy(Model& model, double first_size);

  [[nodiscard]] const Conductances& conductances() const { return conductances_; }
  /// An error of the field counts as its share of this.
  [[nodiscard]] double field_scale(double range, double magnitude) const;
  /// Likewise for the fluxes, in the unit of the engine's equations.
  [[nodiscard]] double flux_scale(const Fluxes& fluxes, double field_scale) const;
  /// The share that rounding the solution to the field's precision costs. No iteration removes it.
  [[nodiscard]] double storage_error(const Survey& found) const;
  /// The record's `error_estimate`, for a field that is that far from the solution.
  [[nodiscard]] double estimate(const Survey& found, const multigrid::Deviation& error) const;
  /// From the problem's units.
  [[nodiscard]] double flux_in_unit(double flux) const;

 private:
  const Model& model_;
  Conductances conductances_;
  double uniform_scale_ = 0;  ///< Above 0 if the data show that the solution is uniform, and so has no range or flux.
};

}  // namespace exastep
