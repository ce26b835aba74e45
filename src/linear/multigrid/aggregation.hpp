#pragma once

#include "linear/multigrid/sparse_matrix.hpp"

namespace exastep::multigrid {

/// Which coarse node each node of a block belongs to.
struct Groups {
  /// Smoothing alone settles a node whose diagonal is mostly sink.
  static constexpr int none = -1;
  std::vector<int> of_node;
  int count = 0;

  /// Each group's nodes, and where they start.
  [[nodiscard]] std::pair<std::vector<int>, std::vector<Index>> members() const;
};

/// Groups of about four nodes or more, which strong edges hold together.
Groups aggregate(const MatrixBlock& part);

/// The equations of the groups, named as in `names`. `ghost_groups` has the name of each ghost's group, or `none`.
MatrixBlock contract(const MatrixBlock& part, const Groups& groups, const Box& names,
                     std::span<const Index> ghost_groups, float edge_factor);

}  // namespace exastep::multigrid
