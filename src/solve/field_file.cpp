#include "solve/field_file.hpp"

#include "comm/shared_file.hpp"
#include "io/npy.hpp"

namespace exastep {
namespace {

/// Writes a patch where its nodes lie in the file, with one call for each run of rows that follow one another there.
template <class Real>
void write_patch(const Patch& patch, const Layout& file, Index data_offset, const WriteAt& write) {
  const std::vector<Real> values(patch.values.begin(), patch.values.end());
  const Box& box = patch.box();
  Box starts = box.with(0, box.lo[0], box.lo[0] + 1);
  std::size_t run_bytes = box.extent(0) * sizeof(Real);
  for (int axis = 1; axis < 3 && box.extent(axis - 1) == file.box.extent(axis - 1); ++axis) {
    starts.hi[axis] = box.lo[axis] + 1;
    run_bytes *= box.extent(axis);
  }
  for_each_node(starts, [&](const Point& at) {
    write(data_offset + file.index(at) * Index{sizeof(Real)},
          {reinterpret_cast<const char*>(&values[patch.layout.index(at)]), run_bytes});
  });
}

}  // namespace

void write_npy(Engine& engine, const Box& view, const std::filesystem::path& path, const Trailer& trailer) {
  const std::string header = npy_header(shape_of(view, all_axes(engine.domain().dims)), engine.precision());
  write_shared_file(engine.group(), path, [&](const WriteAt& write) {
    if (engine.group().is_root()) write(0, header);
    if (engine.group().is_root() && trailer) {
      write(std::ssize(header) + view.cells() * bytes_of(engine.precision()), trailer(header));
    }
    for (const Image& image : engine.domain().images(view)) {
      for (Block& block : engine.blocks()) {
        for (const Box& box : slab_boxes(intersect(image.original, block.owned()))) {
          Patch patch = block.read(Quantity::field, box);
          patch.move_to(shifted(box, image.shift()));
          with_real(engine.precision(), [&]<class Real>(Real) {
            write_patch<Real>(patch, Layout::dense(view), std::ssize(header), write);
          });
        }
      }
    }
  });
}

}  // namespace exastep
