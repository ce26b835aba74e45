#pragma once

#include "base/precision.hpp"
#include "equation/field.hpp"
#include "equation/grid_formula.hpp"

namespace exastep {

/// A coefficient in time that sweeps work out at each node. The host gives them its lines for each step.
struct SlotExpression {
  /// The field changes in time, and has a formula or is uniform.
  SlotExpression(const Field& given, const Grid& grid, double factor);

  /// What the formula takes for t at a time. For a table, the formula is t alone, and this the table's value.
  [[nodiscard]] double argument(double time) const;
  /// What the slot holds, before it is rounded.
  [[nodiscard]] Patch sample(const Box& box, double time) const;
  /// Sweeps check nothing. This has all nodes of `box` at which the slot might be out of range in that span of time.
  [[nodiscard]] std::vector<Box> doubtful(const Box& box, const Interval& span, Precision precision) const;
  /// The definition of operator.hpp's `expression_value`. It holds none of the formula's numbers.
  [[nodiscard]] std::string device_function() const;

  Field field;
  GridFormula formula;
  double factor;  ///< The slot holds the formula times this.
};

}  // namespace exastep
