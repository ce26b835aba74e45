#pragma once

#include "linear/multigrid/gathering.hpp"

namespace exastep::multigrid {

/// Collective. Whether the devices have the memory for algebraic levels, and the blocks are small enough for them.
bool has_room_for_algebraic(Level& finest);

/// Collective. Groups the nodes within each block by their weights. `dims` is that of the grid.
Coarsening coarsen_algebraic(Level& fine, int dims);

}  // namespace exastep::multigrid
