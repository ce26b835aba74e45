#pragma once

#include <memory>

#include "app/io/stored_array.hpp"

namespace exastep {

/// The pages as a viewer shows them: the first row is the top one, and starts at the left. `orientation` is the TIFF
/// tag's number, and `metadata` is that of the pages as they are stored.
std::unique_ptr<StoredArray> upright_image(std::unique_ptr<StoredArray> pages, int orientation, Metadata metadata);

}  // namespace exastep
