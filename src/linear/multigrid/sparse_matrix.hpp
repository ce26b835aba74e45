#pragma once
// A level's equations as lists of neighbours. Only small levels come to the host.

#include <unordered_map>

#include "linear/multigrid/level.hpp"

namespace exastep::multigrid {

/// One block's nodes. All blocks' nodes are named by numbers, in the order of the blocks.
struct MatrixBlock {
  Index first = 0;  ///< The name of node 0.
  std::vector<float> sink;
  std::vector<Index> starts{0};  ///< Of each node's edges, as in Couplings.
  std::vector<int> neighbours;   ///< From `size()` on, they stand for the ghosts.
  std::vector<float> weights;
  std::vector<Index> ghosts;  ///< The names of the neighbours in other blocks, in rising order.

  [[nodiscard]] int size() const { return static_cast<int>(sink.size()); }
  [[nodiscard]] Index name_of(int node) const { return node < size() ? first + node : ghosts[node - size()]; }
  /// Calls `visit(neighbour, weight)`.
  template <class Visit>
  void for_each_edge(int node, Visit visit) const {
    for (Index edge = starts[node]; edge < starts[node + 1]; ++edge) visit(neighbours[edge], weights[edge]);
  }
  [[nodiscard]] double diagonal(int node) const;
};

DeviceMatrix upload(Device& device, const MatrixBlock& part);
MatrixBlock download(const DeviceMatrix& matrix, Index first);

/// The part that has a name. The parts' boxes hold the names, along x, and may be empty.
std::size_t part_of(const Decomposition& parts, Index name);

/// Parts with that many nodes each, and the owners of `owners`.
Decomposition name_parts(Decomposition owners, const std::vector<Index>& sizes);

/// Takes a block node by node. Edges to the same neighbour are summed.
class MatrixBuilder {
 public:
  explicit MatrixBuilder(const Box& names);
  void add_edge(Index name, float weight);
  void end_node(double sink);
  MatrixBlock finish() &&;

 private:
  MatrixBlock part_;
  Index size_;
  std::unordered_map<Index, int> ghost_numbers_;  ///< In the order in which they were met.
  std::vector<Index> last_edge_to_;
};

/// Reads a coarse level that has one block. On a grid, its nodes are numbered x fastest.
MatrixBlock matrix_of(const Level& level, const LevelBlock& block);

}  // namespace exastep::multigrid
