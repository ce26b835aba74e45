#pragma once

#include <optional>

#include "grid/box.hpp"

namespace exastep::multigrid {

/// Where the levels change their kind. The defaults are for speed; none changes what is solved.
struct Thresholds {
  std::optional<Index> least_part_nodes;  ///< Smaller parts of a level are merged. By default, what suits the device.
  Index most_dense_nodes = 400;           ///< A level this small is solved by its inverse.
  bool starts_with_graphs = false;        ///< Otherwise they follow once the grid's own levels prove slow.
};

}  // namespace exastep::multigrid
