#pragma once

#include <cstddef>
#include <utility>

#include "base/precision.hpp"
#include "grid/layout.hpp"

namespace exastep {

/// Someone else's array of numbers in memory.
struct ArrayView {
  std::byte* data = nullptr;  ///< Where node (0, 0, 0) lies, or would.
  NumberFormat format;
  Point stride{};  ///< In elements, x first. They may be 0 or negative.
  int gpu = -1;    ///< Or -1 for memory that the host reads.

  [[nodiscard]] std::byte* at(const Point& node) const {
    return data + (node[0] * stride[0] + node[1] * stride[1] + node[2] * stride[2]) * format.bytes;
  }

  static ArrayView of(std::byte* array, const Layout& layout, Precision precision) {
    return {array + layout.origin * bytes_of(precision), format_of(precision), layout.stride};
  }
};

/// A view, and what the numbers in it stand for.
struct LabelledView {
  ArrayView view;
  std::vector<std::pair<double, double>> labels;  ///< With their values, rising. Without any, numbers are values.
};

}  // namespace exastep
