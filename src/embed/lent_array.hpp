#pragma once

#include <memory>

#include "io/stored_array.hpp"

namespace exastep::embed {

/// A program's own array, which it keeps and leaves unchanged meanwhile.
struct LentArray {
  ArrayView view;
  Shape shape;
};

/// On a GPU, it first waits for all work there, which may still be writing the array.
std::shared_ptr<const StoredArray> borrow(const LentArray& array);

}  // namespace exastep::embed
