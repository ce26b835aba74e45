#include "app/run/field_file.hpp"

#include <fmt/format.h>

#include "app/io/npy.hpp"
#include "app/io/vtk.hpp"
#include "app/run/plane_samples.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "mpi/shared_file.hpp"

namespace exastep {
namespace fs = std::filesystem;
namespace {

template <class Real>
void write_patch(const Patch& patch, const Layout& file, Index data_offset, const WriteAt& write) {
  const std::vector<Real> values(patch.values.begin(), patch.values.end());
  for_each_run(patch.box(), file.box, [&](const Point& at, Index count) {
    write(data_offset + file.index(at) * Index{sizeof(Real)},
          {reinterpret_cast<const char*>(&values[patch.layout.index(at)]), count * sizeof(Real)});
  });
}

void write_own_values(DistributedField& field, const Box& view, Index data_offset, const WriteAt& write) {
  for (const Image& image : field.domain().images(view)) {
    for (const Block& block : field.blocks()) {
      for (const Box& box : slab_boxes(intersect(image.original, block.owned()))) {
        Patch patch = block.read(box);
        patch.move_to(shifted(box, image.shift()));
        with_real(field.precision(),
                  [&]<class Real>(Real) { write_patch<Real>(patch, Layout::dense(view), data_offset, write); });
      }
    }
  }
}

void write_between(DistributedField& field, const Box& view, const fs::path& path, const std::string& header,
                   const Trailer& trailer) {
  write_shared_file(field.group(), path, [&](const WriteAt& write) {
    if (field.group().is_root()) write(0, header);
    if (field.group().is_root() && trailer) {
      write(std::ssize(header) + view.cells() * bytes_of(field.precision()), trailer(header));
    }
    write_own_values(field, view, std::ssize(header), write);
  });
}

void write_hdf5(DistributedField& field, const Box& view, const fs::path& path, const Frame& frame) {
  const Communicator& group = field.group();
  Index offset = 0;
  const auto lay_out = [&](const fs::path& temporary) {
    group.on_root([&] {
      const std::optional<Index> found = hdf5_module().lay_out(temporary, frame);
      if (!found)
        throw RunError(fmt::format("{}: writing failed; free some space or choose another path", path.string()));
      offset = *found;
    });
    offset = group.reduced(offset, Reduce::max);
  };
  write_shared_file(
      group, path, [&](const WriteAt& write) { write_own_values(field, view, offset, write); }, lay_out);
}

}  // namespace

void write_npy(DistributedField& field, const Box& view, const fs::path& path, const Trailer& trailer) {
  write_between(field, view, path, npy_header(shape_of(view, all_axes(field.domain().dims)), field.precision()),
                trailer);
}

Frame frame_of(const DistributedField& field, const Grid& grid, const Box& view, std::optional<double> time) {
  Frame frame{grid.domain.dims, view.shape(), grid.cells, {}, {1, 1, 1}, field.precision(), time};
  for (int axis = 0; axis < frame.dims; ++axis) {
    frame.spacing[axis] = grid.spacing(axis);
    frame.origin[axis] = grid.origin[axis] + static_cast<double>(view.lo[axis]) * grid.spacing(axis);
  }
  return frame;
}

void check_field_format(const fs::path& path, const Grid& grid) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("--out {}: {}", path.string(), cause));
  };
  if (names_hdf5(path) || names_picture(path)) {
    try {
      if (names_hdf5(path)) hdf5_module();
      if (names_picture(path)) plot_module();
    } catch (const RunError& error) {
      refuse(error.what());
    }
  } else if (names_vti(path)) {
    if (std::ranges::max(grid.domain.points) > most_vtk_intervals)
      refuse(fmt::format("VTK holds at most {} nodes along an axis; write .npy or .h5", most_vtk_intervals));
  } else if (extension_of(path) != ".npy") {
    refuse("unknown format; end the name in .npy, .png, .vti, .pvd, .h5, .xdmf, .csv or .json");
  }
}

Plane picture_plane(DistributedField& field, const Problem& problem) {
  Plane plane = sample_plane(field, problem.grid, picture_side);
  plane.y_down = problem.y_down;
  return plane;
}

void write_field(DistributedField& field, const Problem& problem, const Box& view, std::optional<double> time,
                 const fs::path& path) {
  const Frame frame = frame_of(field, problem.grid, view, time);
  if (names_picture(path)) {
    const Plane plane = picture_plane(field, problem);
    field.group().on_root([&] { write_file(path, draw_png(plane)); });
  } else if (names_hdf5(path)) {
    write_hdf5(field, view, path, frame);
  } else if (names_vti(path)) {
    write_between(field, view, path, vti_header(frame), [](const std::string&) { return std::string(vti_footer); });
  } else {
    write_npy(field, view, path);
  }
}

}  // namespace exastep
