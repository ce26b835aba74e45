#pragma once

#include <optional>

#include "grid/box.hpp"

namespace exastep::multigrid {

/// Where the levels change their kind. The defaults are for speed; none changes what is solved.
struct Thresholds {
  std::optional<Index> least_block_nodes;  ///< Smaller parts of a level are merged. By default, what suits the device.
  Index most_dense_nodes = 400;            ///< A level this small is solved by its inverse.
  bool starts_algebraic = false;           ///< Otherwise they follow once the grid's own levels prove slow.
};

/// Below this, an exchange costs about as much as the work between two.
constexpr Index least_block_nodes_on(bool gpu) { return Index{1} << (gpu ? 16 : 12); }

/// For levels of so many nodes, finest first: the visits of each, for one of the level above.
inline std::vector<int> visits_of(const std::vector<double>& nodes, bool is_uniform) {
  // A level is visited twice once the nodes have fallen by this much, which keeps the work linear.
  constexpr double reduction = 2.6;
  // A smaller grid costs its launches and not its nodes, so there the visits double half as often. Only uniform
  // coefficients bear that.
  constexpr double small_nodes = 1 << 17;
  std::vector<int> visits(nodes.size(), 1);
  for (std::size_t number = 1, last_doubled = 0; number < nodes.size(); ++number) {
    const bool is_rare = is_uniform && nodes[number] < small_nodes;
    if (nodes[number] * reduction * (is_rare ? reduction : 1) > nodes[last_doubled]) continue;
    visits[number] = 2;
    last_doubled = number;
  }
  return visits;
}

}  // namespace exastep::multigrid
