#pragma once

#include <vector>

#include "grid/layout.hpp"

namespace exastep {

/// The values of a box of nodes on the host. Set-up, analysis and I/O go patch by patch, in double whatever the
/// run's precision, so that their memory does not grow with the grid.
struct Patch {
  Layout layout;
  std::vector<double> values;

  Patch() = default;
  explicit Patch(const Box& box, double value = 0) : layout(Layout::dense(box)), values(box.cells(), value) {}

  [[nodiscard]] const Box& box() const { return layout.box; }
  double& operator[](const Point& at) { return values[layout.index(at)]; }
  const double& operator[](const Point& at) const { return values[layout.index(at)]; }

  /// Gives the same values to another box of the same shape.
  void move_to(const Box& box) { layout = Layout::dense(box); }
};

constexpr Index patch_cells = Index{1} << 18;

/// Cuts a box into compact pieces of about `patch_cells`.
inline std::vector<Box> patch_boxes(const Box& box) {
  if (box.empty()) return {};
  Point largest{0, 0, std::min<Index>(box.extent(2), 32)};
  largest[1] = std::min<Index>(box.extent(1), largest[2] == 1 ? 256 : 64);
  largest[0] = std::min(box.extent(0), patch_cells / (largest[1] * largest[2]));
  largest[1] = std::min(box.extent(1), patch_cells / (largest[0] * largest[2]));
  largest[2] = patch_cells / (largest[0] * largest[1]);
  return chunks(box, largest);
}

/// The same in pieces whose rows are as long as they can be, as files want them.
inline std::vector<Box> slab_boxes(const Box& box) { return slabs_of(box, patch_cells); }

}  // namespace exastep
