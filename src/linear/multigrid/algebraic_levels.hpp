#pragma once

#include "linear/multigrid/gathering.hpp"
#include "linear/multigrid/sparse_matrix.hpp"

namespace exastep::multigrid {

/// Collective. Whether the hosts have the memory for a level's matrix, and its blocks are small enough for one.
bool has_room_for_algebraic(Level& finest);

/// Collective. Groups the nodes within each block by their weights. `matrix` has the fine level's equations, and then
/// those of the new level.
Coarsening coarsen_matrix(Level& fine, SparseMatrix& matrix);

}  // namespace exastep::multigrid
