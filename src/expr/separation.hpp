// Finds the parts of a formula that depend on one coordinate at most. They cost as much as a line of nodes, not a box.
#pragma once

#include "expr/bounds.hpp"

namespace exastep {

/// The factors in x, y and z. Each may depend on t too.
using Product = std::array<Formula, 3>;

/// A few products whose sum is the formula in that region, up to rounding; or none. A Gaussian is one.
std::vector<Product> products_of(const Formula& formula, const Region& region);

/// The same values in that region up to rounding, for less work: squares and their squares are products, and so is the
/// exponential of a sum. A formula with neither a power nor an exponential keeps its bits.
Formula quickened(const Formula& formula, const Region& region);

struct Line {
  int axis = 2;    ///< That of z, if it depends on no coordinate.
  int number = 0;  ///< Among the lines along its axis.
  Formula formula;
};

/// A formula, cut in two with no change to any value.
struct Hoisted {
  std::vector<Line> lines;
  Formula rest;  ///< All its leaves are parameters, whose indices name lines.
};

Hoisted hoisted(const Formula& formula);

}  // namespace exastep
