#pragma once

#include "tools/bench/settings.hpp"

namespace exastep::bench {

/// One rank's edges in a directed graph. Two ranks have at most one each way.
struct Neighbours {
  std::vector<int> sources;
  std::vector<int> destinations;
};

/// Those within `radius` steps along every axis of a periodic grid of ranks, but for the rank itself.
Neighbours grid_neighbours(const std::vector<int>& shape, int radius, int rank);

/// Reads lines of "source, destination". Throws InputError, which names `file`.
Neighbours listed_neighbours(const std::string& text, const std::string& file, int ranks, int rank);

/// A group whose neighbourhood collectives follow the edges.
struct Topology {
  Communicator group;
  Neighbours neighbours;
  std::vector<int> places;  ///< For each source, which of its destinations this rank is.
};

/// Collective.
Topology make_topology(const Communicator& world, const Neighbourhood& neighbourhood);

}  // namespace exastep::bench
