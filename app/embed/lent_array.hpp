#pragma once

#include <memory>

#include "app/io/stored_array.hpp"

namespace exastep::embed {

/// A program's own array, which it keeps and leaves unchanged meanwhile.
struct LentArray {
  ArrayView view;
  Shape shape;
  bool is_boolean = false;  ///< Its format then says unsigned, but any byte other than 0 stands for 1.
};

/// On a GPU, it first waits for all work there, which may still be writing the array.
std::shared_ptr<const StoredArray> borrow(const LentArray& array);

}  // namespace exastep::embed
