#include "solve/outputs.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <set>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "comm/shared_file.hpp"
#include "io/npy.hpp"
#include "solve/sampling.hpp"

namespace exastep {
namespace {

std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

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

void write_npy(Engine& engine, const Box& view, const std::filesystem::path& path) {
  const std::string header = npy_header(shape_of(view, all_axes(engine.domain().dims)), engine.precision());
  write_shared_file(engine.group(), path, [&](const WriteAt& write) {
    if (engine.group().is_root()) write(0, header);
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

}  // namespace

void Outputs::check(const Communicator& group) const {
  group.on_root([&] {
    for (const std::filesystem::path& path : fields) {
      if (extension_of(path) == ".npy" || extension_of(path) == ".png") continue;
      throw InputError(fmt::format("--out {}: unknown format; end the name in .npy, .png or .json", path.string()));
    }
    std::set<std::filesystem::path> seen;
    for (const auto* paths : {&fields, &records}) {
      for (const std::filesystem::path& path : *paths) {
        check_writable(path);
        if (seen.insert(std::filesystem::absolute(path).lexically_normal()).second) continue;
        throw InputError(fmt::format("{}: two outputs have this name; give each its own", path.string()));
      }
    }
  });
}

void Outputs::write_fields(Engine& engine, const Grid& grid, const Box& view) const {
  for (const std::filesystem::path& path : fields) {
    if (extension_of(path) == ".npy") {
      write_npy(engine, view, path);
    } else {
      const Plane plane = sample_plane(engine, grid, picture_side);
      engine.group().on_root([&] { write_file(path, draw_png(plane)); });
    }
  }
}

void Outputs::write_record_text(const std::string& text) const {
  for (const std::filesystem::path& path : records) write_file(path, text);
}

RunFigures run_figures(const Engine& engine, const Box& view, double updates_per_sweep) {
  const Placement& placement = engine.placement();
  RunFigures run;
  run.machine = describe_machine(engine.group());
  if (placement.gpu)
    std::tie(run.machine.gpu, run.machine.driver) = std::pair(placement.gpu->name, placement.gpu->driver);
  run.backend = placement.backend;
  run.transport = placement.transport;
  run.precision = name_of(engine.precision());
  run.threads = omp_get_max_threads();
  run.depth = placement.depth;
  for (int axis = 0; axis < engine.domain().dims; ++axis) {
    run.split.push_back(placement.split[axis]);
    run.points.push_back(view.extent(axis));
  }
  run.iterations = engine.sweeps_done();
  run.seconds = engine.seconds();
  if (run.iterations > 0)
    run.cell_updates_per_second = updates_per_sweep * static_cast<double>(run.iterations) / run.seconds;
  return run;
}

}  // namespace exastep
