#pragma once

#include "app/io/stored_array.hpp"

namespace exastep {

/// Sorts files by the numbers in their names, which may be padded, negative or decimal. Throws InputError if the names
/// leave the order open.
Paths in_slice_order(Paths slices);

}  // namespace exastep
