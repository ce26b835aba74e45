#pragma once

#include <filesystem>

#include "grid/grid.hpp"
#include "problem/field.hpp"
#include "problem/problem.hpp"
#include "problem/toml_entry.hpp"

namespace exastep {

/// The field of a table such as { file = "k.npy" }, whose path starts at `folder`, or { array = N }, which is one of
/// `lent`. For a side, `normal` is its axis.
/// A grid of cells may be `refinement` times finer than the file, along each axis of more than one: voxels are then
/// repeated. A finer grid of points is refused.
Field array_field(const Entry& entry, const Grid& grid, const std::filesystem::path& folder, const LentArrays& lent,
                  std::optional<int> normal, int refinement);

}  // namespace exastep
