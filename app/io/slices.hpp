// A stack of TIFF slices, which is named by its folder or by a pattern such as scan*.tif.
#pragma once

#include "app/io/stored_array.hpp"

namespace exastep {

/// Whether the path is a folder, or has wildcards in its last part and is no file.
bool names_slices(const std::filesystem::path& path);

/// The TIFF files that such a path stands for, in the order of the numbers in their names. Throws InputError.
Paths slices_of(const std::filesystem::path& stack);

/// Whether a file of this name would be among them.
bool would_be_slice(const std::filesystem::path& file, const std::filesystem::path& stack);

}  // namespace exastep
