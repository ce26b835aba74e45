#pragma once

#include <vector>

#include "backend/cuda/kernels/arguments.hpp"
#include "backend/cuda/tuning.hpp"

namespace exastep::cuda {

/// A 2D pass, shared between the two kernels. Each node of the target is in one strip or one tile, or is fixed.
struct PlaneWork {
  std::vector<Strip> strips;
  std::vector<Tile> tiles;
};

/// `resident_strips` is how many strips the GPU runs at once; with 0, tiles do everything.
PlaneWork plan_plane(const BlockGeometry& geometry, const Pass& pass, const Tuning& tuning, int resident_strips);

Columns plan_columns(const BlockGeometry& geometry, const Box& target, const Tuning& tuning, Precision precision);

Index count_blocks(const Columns& columns);

Range range_of(const Box& box);

}  // namespace exastep::cuda
