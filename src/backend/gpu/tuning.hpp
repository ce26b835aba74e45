#pragma once

#include "backend/gpu/coverage.hpp"
#include "backend/sweeper.hpp"

namespace exastep::cuda {

/// The shapes of the kernels. None of them changes a result.
struct Tuning {
  int depth = 1;  ///< Sweeps in a pass, and the most that one launch does.

  int lane_columns = 4;  ///< Strip and walk kernels: neighbouring nodes in a lane.
  int thread_rows = 1;   ///< Walk and tower kernels.
  /// The most that a tower writes. Tiles on a boundary take longer, which only many short towers even out.
  int tower_planes = 256;
  bool skips_fixed = true;  ///< In 2D, whether fixed nodes need no kernel.

  int thread_nodes = 8;  ///< Tile kernel.
  int tile_blocks = 1;   ///< That must fit a multiprocessor, which caps their registers.

  int column_blocks = 4;  ///< Column kernel: those that must fit a multiprocessor.
  int column_planes = 16;
};

/// The fastest choice measured on an H100, for a block of this shape.
Tuning tuning_for(const Signature& signature, Precision precision, const Point& shape);

/// Tiles count a strip's columns, the nodes of a block of the tile kernel, or in 3D a column's planes.
ShapeChoices choices_for(const Signature& signature, Precision precision);

/// That of the set-up's shape, if it has one.
Tuning tuning_for(const SweepSetup& setup);

}  // namespace exastep::cuda
