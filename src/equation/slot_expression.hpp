#pragma once

#include "base/precision.hpp"
#include "equation/field.hpp"

namespace exastep {

/// A coefficient that a GPU works out at each node from the position and the time, which lies in its memory.
struct SlotExpression {
  Formula formula;
  Grid grid;
  double factor = 1;  ///< The slot holds the formula times this.

  /// Of the positions that `box` spans along an axis. Those past a periodic side have their originals'.
  [[nodiscard]] std::vector<double> coordinates(int axis, const Box& box) const;
  /// What the slot holds, before it is rounded.
  [[nodiscard]] Patch sample(const Box& box, double time) const;
  /// The definition of operator.hpp's `expression_value`.
  [[nodiscard]] std::string device_function() const;
};

/// Whether kernels may evaluate a field in place of the host. They must give its bits, so the formula has only
/// operations that round alike everywhere. They check nothing, so it is proved to stay in range up to the time `end`.
bool suits_kernels(const Field& field, const Grid& grid, double end, double factor, Precision precision);

}  // namespace exastep
