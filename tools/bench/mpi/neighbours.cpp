#include "tools/bench/mpi/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/file_text.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep::bench {

Neighbours grid_neighbours(const std::vector<int>& shape, int radius, int rank) {
  const auto is_near = [&](int other) {
    int own = rank;
    for (auto extent = shape.rbegin(); extent != shape.rend(); own /= *extent, other /= *extent, ++extent) {
      const int distance = std::abs(own % *extent - other % *extent);
      if (std::min(distance, *extent - distance) > radius) return false;
    }
    return true;
  };
  std::vector<int> near;
  const int ranks = std::accumulate(shape.begin(), shape.end(), 1, std::multiplies());
  for (int other = 0; other < ranks; ++other) {
    if (other != rank && is_near(other)) near.push_back(other);
  }
  return {near, near};
}

Neighbours listed_neighbours(const std::string& text, const std::string& file, int ranks, int rank) {
  std::set<std::pair<int, int>> edges;
  std::istringstream lines(with_line_feeds(text, file));
  Index number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line.erase(std::min(line.find('#'), line.size()));
    std::replace_if(
        line.begin(), line.end(), [](char letter) { return letter == ',' || letter == ';' || letter == '"'; }, ' ');
    const bool is_heading = edges.empty() && line.find_first_of("0123456789") == std::string::npos;
    if (is_heading || line.find_first_not_of(" \t\r") == std::string::npos) continue;
    std::istringstream words(line);
    double source = -1;  // NumPy saves whole numbers as 1.0e+00.
    double destination = -1;
    std::string more;
    const auto is_rank = [&](double value) { return value >= 0 && value < ranks && value == std::floor(value); };
    if (!(words >> source >> destination) || words >> more || !is_rank(source) || !is_rank(destination)) {
      throw InputError(fmt::format("{}:{}: this is no edge; write 'source, destination' with ranks from 0 to {}", file,
                                   number, ranks - 1));
    }
    edges.emplace(static_cast<int>(source), static_cast<int>(destination));
  }
  if (edges.empty()) throw InputError(fmt::format("{}: there is no edge; write lines of 'source, destination'", file));
  Neighbours neighbours;
  for (const auto& [source, destination] : edges) {
    if (source == rank) neighbours.destinations.push_back(destination);
    if (destination == rank) neighbours.sources.push_back(source);
  }
  return neighbours;
}

Topology make_topology(const Communicator& world, const Neighbourhood& neighbourhood) {
  Neighbours own;
  if (neighbourhood.graph) {
    std::string text;
    world.on_root([&] { text = read_text(*neighbourhood.graph, "list fewer edges"); });
    own = listed_neighbours(world.broadcast(text), neighbourhood.graph->string(), world.size(), world.rank());
  } else {
    std::vector<int> shape(neighbourhood.dims);
    check_mpi(MPI_Dims_create(world.size(), neighbourhood.dims, shape.data()), "MPI_Dims_create");
    own = grid_neighbours(shape, neighbourhood.radius, world.rank());
  }
  const Waiting waiting("making the neighbourhood");
  const int sources = mpi_count(own.sources.size());
  const int destinations = mpi_count(own.destinations.size());
  // Some MPIs refuse a null array, even an empty one.
  own.sources.reserve(1);
  own.destinations.reserve(1);
  const std::vector<int> weights(std::max({sources, destinations, 1}), 1);
  MPI_Comm graph = MPI_COMM_NULL;
  check_mpi(
      MPI_Dist_graph_create_adjacent(world.native().handle.get(), sources, own.sources.data(), weights.data(),
                                     destinations, own.destinations.data(), weights.data(), MPI_INFO_NULL, 0, &graph),
      "MPI_Dist_graph_create_adjacent");
  Topology topology{Communicator(std::make_shared<NativeCommunicator>(graph)), own, std::vector<int>(sources + 1)};
  std::vector<int> places(destinations + 1);
  std::iota(places.begin(), places.end(), 0);
  check_mpi(MPI_Neighbor_alltoall(places.data(), 1, MPI_INT, topology.places.data(), 1, MPI_INT, graph),
            "MPI_Neighbor_alltoall");
  topology.places.pop_back();
  return topology;
}

}  // namespace exastep::bench
