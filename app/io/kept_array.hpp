#pragma once

#include <memory>

#include "app/io/stored_array.hpp"

namespace exastep {

/// The same array, but each part that is read stays in memory as it is stored, so that nothing is decoded twice.
/// An array without stretches comes back as it is.
std::shared_ptr<const StoredArray> decoded_once(const std::shared_ptr<const StoredArray>& array);

}  // namespace exastep
