#pragma once

#include "linear/multigrid/level_block.hpp"
#include "grid/domain.hpp"

namespace exastep::multigrid {

/// AxisFactors along a whole axis of a level, on the host.
struct Axis {
  std::vector<double> face;
  std::vector<double> share;
  std::vector<double> leak;

  /// `firsts` has the first node of each group.
  [[nodiscard]] Axis coarsened(const std::vector<Index>& firsts, double face_factor) const;
};

using Axes = std::array<Axis, 3>;

/// Gives a piece the factors of its nodes and its halo.
void upload_axes(const Axes& axes, const Domain& domain, Piece& piece);

}  // namespace exastep::multigrid
