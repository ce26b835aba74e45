#pragma once

#include "model/model.hpp"

namespace exastep {

/// What of the conductivity can hide an error from levels that are made from the grid alone.
struct Medium {
  double least = 1;  ///< Above 0.
  double greatest = 1;
  double least_capacity = 1;

  [[nodiscard]] double contrast() const { return greatest / least; }
};

/// How well a model conducts, at worst and at best, in its unit and with the data that it has now.
struct Conductances {
  Medium medium;
  double least = 0;     ///< Of any face or boundary, above 0.
  bool drains = false;  ///< Some side, region or absorption can take heat out, whatever the field's level.
  /// About the greatest rise that a residual of 1 at every node would cause. For a uniform box with a Dirichlet side it
  /// is a bound. Where nothing drains, the mean does not count.
  double resistance = 0;
  /// The rise of the whole field for a net source of 1, if only sinks set its level. Otherwise 0.
  double level_resistance = 0;
};

/// The sinks of the Robin boundaries.
struct SideSinks {
  std::array<ValueRange, max_sides> ranges;  ///< Empty for other sides.
  double total = 0;                          ///< Of the sides with no value, by each node's share of a cell.
};

/// Both are collective.
SideSinks side_sinks(Model& model);
Conductances conductances_of(Model& model);

}  // namespace exastep
