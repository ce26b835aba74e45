#pragma once

#include "app/problem/array_file.hpp"
#include "grid/grid.hpp"

namespace exastep {

/// The field of a table such as { file = "k.npy" } or { array = N }. For a side, `normal` is its axis.
/// A grid of cells may be `refinement` times finer than the file, along each axis of more than one: voxels are then
/// repeated. A finer grid of points is refused.
Field array_field(const Entry& entry, const Grid& grid, FieldArrays& arrays, std::optional<int> normal, int refinement);

}  // namespace exastep
