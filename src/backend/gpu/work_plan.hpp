#pragma once

#include <vector>

#include "backend/gpu/kernels/arguments.hpp"
#include "backend/gpu/tuning.hpp"

namespace exastep::cuda {

/// A 2D pass, shared between the two kernels. Each node to write is in one strip or one tile, or is fixed.
struct PlaneWork {
  std::vector<Strip> strips;
  std::vector<Tile> tiles;
};

/// How many strips the GPU runs at once. With none, tiles do everything.
struct StripSlots {
  int multiprocessors = 1;
  int on_each = 0;
};

/// The largest box within the target that is owned, aligned to lanes, and `reach` away from the boundaries.
Box clear_region(const BlockGeometry& geometry, const Box& target, Index reach, Index lane_columns);

PlaneWork plan_plane(const BlockGeometry& geometry, const Pass& pass, const Tuning& tuning, const StripSlots& slots);

Columns plan_columns(const BlockGeometry& geometry, const Box& target, const Tuning& tuning, Precision precision);

Index count_blocks(const Columns& columns);

Range range_of(const Box& box);

}  // namespace exastep::cuda
