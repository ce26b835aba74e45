#pragma once

#include "grid/domain.hpp"
#include "linear/multigrid/level_block.hpp"

namespace exastep::multigrid {

/// AxisFactors along a whole axis of a level, on the host.
struct Axis {
  std::vector<double> face;
  std::vector<double> share;
  std::vector<double> sink;

  /// `firsts` has the first node of each group.
  [[nodiscard]] Axis coarsened(const std::vector<Index>& firsts, double face_factor) const;
};

using Axes = std::array<Axis, 3>;

/// Gives a block the factors of its nodes and its halo.
void upload_axes(const Axes& axes, const Domain& domain, LevelBlock& block);

}  // namespace exastep::multigrid
