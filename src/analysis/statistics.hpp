#pragma once

#include "analysis/fluxes.hpp"

namespace exastep {

/// The field as it stands, judged in double precision. Residuals are in the model's unit, and only of a steady problem.
struct FieldStatistics {
  double residual = 0;        ///< Their norm.
  double rounding_floor = 0;  ///< The norm that one rounding of every value would cause.
  double largest_residual = 0;
  double gross_residual = 0;  ///< The sum of their sizes. All sums go by each node's share of a cell.
  double net_residual = 0;
  double weighted_residual = 0;  ///< The sum of each times its node's value.
  double integral = 0;           ///< NaN if any value is not finite.
  double min = 0;                ///< With `max`, of the nodes that conduct, if any does.
  double max = 0;
  Fluxes flux;

  [[nodiscard]] double magnitude() const { return std::max(-min, max); }
};

/// All but the sums of residuals are the same on any number of ranks and threads. The halos must be current.
/// `compensated` is as for `fluxes_of`.
FieldStatistics statistics_with_fluxes(Model& model, bool compensated);
inline FieldStatistics statistics_of(Model& model) { return statistics_with_fluxes(model, false); }
/// With fluxes that are known already.
FieldStatistics statistics_of(Model& model, const Fluxes& fluxes);

}  // namespace exastep
