#pragma once

#include "expr/formula.hpp"

namespace exastep {

/// x, y, z and t along a row of nodes. Each has a value for every node, or one value for all.
using RowVariables = std::array<std::span<const double>, 4>;

/// Only the branch of a `?:` that a node takes is worked out for it. Threads may call this at once.
void evaluate_row(const Formula& formula, const RowVariables& variables, std::span<double> values);

/// The same for Hoisted::rest, along an axis. Each of `lines` points to a line's value at the row's first node.
void evaluate_rest(const Formula& rest, std::span<const double* const> lines, int axis, std::span<double> values);

/// At x, y, z and t.
inline double evaluate_at(const Formula& formula, const std::array<double, 4>& at) {
  const std::span all(at);
  double value = 0;
  evaluate_row(formula, {all.subspan(0, 1), all.subspan(1, 1), all.subspan(2, 1), all.subspan(3, 1)}, {&value, 1});
  return value;
}

}  // namespace exastep
