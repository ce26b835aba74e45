#pragma once

#include "linear/multigrid/gathering.hpp"
#include "linear/multigrid/sparse_matrix.hpp"

namespace exastep::multigrid {

/// Collective. Whether the hosts have the memory for a level's graph, and its parts are small enough for one.
bool has_room_for_graphs(Level& finest);

/// Collective. Groups the nodes within each part by their weights. `graph` has the fine level's equations, and then
/// those of the new level.
Coarsening coarsen_graph(Level& fine, Graph& graph);

}  // namespace exastep::multigrid
