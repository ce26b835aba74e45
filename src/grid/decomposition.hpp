#pragma once

#include <optional>

#include "grid/domain.hpp"

namespace exastep {

/// One device of one rank.
struct Endpoint {
  int rank = 0;
  int slot = 0;  ///< Among the rank's devices.

  auto operator<=>(const Endpoint&) const = default;
};

/// A block's nodes and the device that owns them.
struct Subdomain {
  Box box;
  Endpoint owner;
};

/// Disjoint, non-empty parts that cover the grid. A device may own several, or none.
using Decomposition = std::vector<Subdomain>;

/// Blocks along each axis, `blocks` in all: the fewest empty ones, then the least surface between them.
Point choose_split(const Domain& domain, Index blocks);

/// Deals the blocks of a split to the devices in order, x fastest.
Decomposition decompose(const Domain& domain, const Point& split, int ranks, int devices_each = 1);

/// The split that a box for each rank forms, if none is empty and each cut goes through the whole grid. They cover it
/// once.
std::optional<Point> split_of(const std::vector<Box>& boxes);

}  // namespace exastep
