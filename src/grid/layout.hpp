#pragma once

#include "grid/box.hpp"

namespace exastep {

/// Where the nodes of a box lie in a flat array. Positions are global, so every block speaks of a node the same way.
struct Layout {
  /// Rows of a padded layout are this many elements apart or a multiple: a cache line in f32.
  static constexpr Index alignment = 16;
  /// Elements before and after an array that kernels may read, but not use, when they load whole vectors.
  static constexpr Index slack = 512;

  Box box;
  Point stride{};
  Index origin = 0;  ///< The index that node (0, 0, 0) would have.
  Index size = 0;

  [[nodiscard]] Index index(const Point& at) const { return origin + at[0] + at[1] * stride[1] + at[2] * stride[2]; }

  /// No gaps, x fastest.
  static Layout dense(const Box& box) { return with_pitch(box, box.extent(0), 0, 0); }

  /// No gaps, with slack at both ends.
  static Layout guarded(const Box& box) { return with_pitch(box, box.extent(0), slack, slack); }

  /// With slack at both ends, and the column `aligned_x` aligned in every row.
  static Layout padded(const Box& box, Index aligned_x) {
    const Index lead = aligned_x - box.lo[0];
    return with_pitch(box, round_up(box.extent(0), alignment), slack + round_up(lead, alignment) - lead, slack);
  }

  /// Someone else's array, which starts at the box's first node.
  static Layout strided(const Box& box, Index row_stride, Index plane_stride) {
    Layout layout{box, {1, row_stride, plane_stride}, 0, plane_stride * box.extent(2)};
    layout.origin = -layout.index(box.lo);
    return layout;
  }

 private:
  static Layout with_pitch(const Box& box, Index pitch, Index before, Index after) {
    Layout layout{box, {1, pitch, pitch * box.extent(1)}};
    layout.origin = before - layout.index(box.lo);
    layout.size = before + layout.stride[2] * box.extent(2) + after;
    return layout;
  }
};

}  // namespace exastep
