#pragma once

#include "io/formats.hpp"
#include "problem/toml_entry.hpp"

namespace exastep {

/// Opens the file of a field's table, in the format that its name and the table's keys say. A raw file gets the one of
/// `shapes` that its length fits. Throws InputError, which starts with `place`.
std::unique_ptr<StoredArray> open_array(const Section& table, const std::filesystem::path& path,
                                        const std::vector<Shape>& shapes, const Place& place);

}  // namespace exastep
