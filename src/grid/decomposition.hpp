#pragma once

#include "grid/domain.hpp"

namespace exastep {

/// A block's nodes and the rank that owns them.
struct Part {
  Box box;
  int rank = 0;
};

/// Disjoint, non-empty parts that cover the grid. A rank may own several, or none.
using Decomposition = std::vector<Part>;

/// Blocks along each axis, `blocks` in all: the fewest empty ones, then the least surface between them.
Point choose_split(const Domain& domain, Index blocks);

/// Deals the blocks of a split to the ranks in order, x fastest.
Decomposition decompose(const Domain& domain, const Point& split, int ranks);

}  // namespace exastep
