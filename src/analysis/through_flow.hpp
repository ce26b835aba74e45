#pragma once

#include "analysis/statistics.hpp"
#include "expr/interval.hpp"

namespace exastep {

/// Two opposite sides at different uniform values.
struct Drive {
  int axis = 0;
  double low_side = 0;
  double high_side = 0;

  [[nodiscard]] double drop() const { return low_side - high_side; }
};

/// Empty unless the problem is steady, and nothing else drives it.
std::optional<Drive> drive_of(const Problem& problem);

/// A driven problem of which only the flux and the extremes are asked, and whose extremes the geometry gives. The flux
/// is then the dissipation over the drop, whose error is the square of the field's, so half the iterations do.
struct ThroughFlow {
  Drive drive;
  Interval extremes;

  /// Puts the extremes and that flux into the field's statistics.
  void correct(const Model& model, FieldStatistics& found) const;
};

/// Collective. Empty if the model is no such problem.
std::optional<ThroughFlow> through_flow_of(Model& model);

}  // namespace exastep
