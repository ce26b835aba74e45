#pragma once

#include <span>

#include "field/block_operator.hpp"
#include "grid/grid.hpp"

namespace exastep {

/// Nodes of a conductivity above 0 that are joined through faces, and what a caller has found out about them.
struct Component {
  Point node{};         ///< Its first in storage order.
  unsigned sides = 0;   ///< One bit for each boundary that it reaches.
  bool drains = false;  ///< The caller's to set, as are `sum`, `weight` and `volume`.
  double sum = 0;
  double weight = 0;  ///< What `sum` is to be measured by.
  double volume = 0;

  void merge(const Component& other);
};

class BlockRuns;

/// The connected components of the conducting nodes of a grid. The devices find them. Their memory goes with the runs
/// of conducting nodes along x, and ranks exchange only the faces between their blocks.
class Components {
 public:
  /// Collective. The operators have started.
  Components(const DistributedField& field, Operators& operators);
  Components(const Components&) = delete;
  Components& operator=(const Components&) = delete;
  ~Components();

  /// In the order of the operators.
  [[nodiscard]] const std::vector<BlockRuns>& blocks() const { return blocks_; }
  /// This rank's.
  [[nodiscard]] std::span<Component> fragments() { return fragments_; }
  [[nodiscard]] std::span<Component> fragments_of(std::size_t block) {
    return fragments().subspan(firsts_[block], firsts_[block + 1] - firsts_[block]);
  }

  /// Collective. Makes each fragment the merger of all that form one component with it, across blocks and periodic
  /// sides.
  void join();

  /// Collective. The share of the grid's volume that conducts. It is the same for any split.
  [[nodiscard]] double conducting_fraction(const Grid& grid) const;

 private:
  [[nodiscard]] std::vector<double> names_on(const Box& owned, const Box& face) const;
  /// Pairs of fragments that touch, by their names among all ranks. Each pair is found by one rank.
  [[nodiscard]] std::vector<std::array<Index, 2>> find_contacts() const;

  const DistributedField& field_;
  std::vector<BlockRuns> blocks_;
  std::vector<Index> firsts_{0};  ///< Of each block's fragments.
  std::vector<Component> fragments_;
  Index first_name_ = 0;         ///< The fragments of all ranks are named by numbers, in the order of the ranks.
  std::vector<Index> touching_;  ///< The names of all ranks' fragments that touch another, rising.
  std::vector<Index> roots_;     ///< For each of those, the place among them of its component's first.
};

}  // namespace exastep
