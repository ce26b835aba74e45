#pragma once

#include <filesystem>

#include "problem/field.hpp"
#include "problem/toml_entry.hpp"

namespace exastep {

/// The field of a table such as { file = "k.npy" }, whose path starts at `folder`. For a side, `normal` is its axis.
/// `domain` is `refinement` times finer than the file along each axis of more than one node, and voxels are repeated.
Field array_field(const Entry& entry, const Domain& domain, const std::filesystem::path& folder,
                  std::optional<int> normal, int refinement = 1);

}  // namespace exastep
