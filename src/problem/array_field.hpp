#pragma once

#include <filesystem>

#include "problem/field.hpp"
#include "problem/toml_entry.hpp"

namespace exastep {

/// The field of a table such as { file = "k.npy" }, whose path starts at `folder`. For a side, `normal` is its axis.
Field array_field(const Entry& entry, const Domain& domain, const std::filesystem::path& folder,
                  std::optional<int> normal);

}  // namespace exastep
