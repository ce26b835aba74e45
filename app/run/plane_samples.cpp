#include "app/run/plane_samples.hpp"

#include <cmath>

namespace exastep {
namespace {

std::vector<Index> evenly_spaced(const Box& view, int axis, Index count) {
  std::vector<Index> positions(count, view.lo[axis]);
  for (Index i = 1; i < count; ++i) positions[i] += (i * (view.extent(axis) - 1) + (count - 1) / 2) / (count - 1);
  return positions;
}

Index middle_plane(const Box& view) { return view.lo[2] + view.extent(2) / 2; }

}  // namespace

Plane empty_plane(const Grid& grid, const Box& view, Index most) {
  return {Patch({{}, {std::min(view.extent(0), most), std::min(view.extent(1), most), 1}}),
          {grid.coordinate(0, view.lo[0]), grid.coordinate(0, view.hi[0] - 1)},
          {grid.coordinate(1, view.lo[1]), grid.coordinate(1, view.hi[1] - 1)},
          grid.domain.dims == 3 ? std::optional(grid.coordinate(2, middle_plane(view))) : std::nullopt};
}

void sample_into(Plane& plane, const Box& view, const Box& known, const std::function<Patch(const Box&)>& read) {
  const std::vector<Index> xs = evenly_spaced(view, 0, plane.samples.box().extent(0));
  const std::vector<Index> ys = evenly_spaced(view, 1, plane.samples.box().extent(1));
  const Index z = middle_plane(view);
  for (Index j = 0; j < std::ssize(ys); ++j) {
    for (const Box& box : slab_boxes(intersect(known, view.with(1, ys[j], ys[j] + 1).with(2, z, z + 1)))) {
      const Patch row = read(box);
      for (Index i = 0; i < std::ssize(xs); ++i) {
        if (box.spans(0, xs[i])) plane.samples[{i, j, 0}] = row[{xs[i], ys[j], z}];
      }
    }
  }
}

Plane sample_plane(DistributedField& field, const Grid& grid, Index most) {
  Plane plane = empty_plane(grid, grid.domain.box(), most);
  for (Block& block : field.blocks()) {
    sample_into(plane, grid.domain.box(), block.owned(), [&](const Box& box) { return block.read(box); });
  }
  field.group().reduce_all(plane.samples.values, Reduce::sum);
  return plane;
}

}  // namespace exastep
