#include "solve/outputs.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <set>

#include "base/output_file.hpp"
#include "base/phase.hpp"
#include "base/text.hpp"
#include "solve/field_file.hpp"
#include "solve/sampling.hpp"

namespace exastep {
namespace {

std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

}  // namespace

void Outputs::check(const Communicator& group) const {
  group.on_root([&] {
    for (const std::filesystem::path& path : fields) {
      if (extension_of(path) == ".npy" || extension_of(path) == ".png") continue;
      throw InputError(fmt::format("--out {}: unknown format; end the name in .npy, .png or .json", path.string()));
    }
    // An output in place of a checkpoint would end the chance to go on.
    std::set<std::filesystem::path> seen;
    const auto is_new = [&](const std::filesystem::path& path) {
      return seen.insert(std::filesystem::absolute(path).lexically_normal()).second;
    };
    for (const auto& path : {checkpoints.save_to, checkpoints.restart_from}) {
      if (path) is_new(*path);
    }
    for (const auto* paths : {&fields, &records}) {
      for (const std::filesystem::path& path : *paths) {
        check_writable(path);
        if (is_new(path)) continue;
        throw InputError(fmt::format("{}: two outputs have this name; give each its own", path.string()));
      }
    }
  });
}

void Outputs::write_fields(Engine& engine, const Grid& grid, const Box& view) const {
  const Phase phase("write");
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
  if (const auto gpu = placement.devices.front()->gpu())
    std::tie(run.machine.gpu, run.machine.driver) = std::pair(gpu->name, gpu->driver);
  run.backend = placement.backend();
  run.transport = placement.transport.name;
  run.devices = engine.group().size() * static_cast<int>(placement.devices.size());
  run.overlap = engine.rounds().overlaps();
  run.graphs = engine.rounds().uses_graphs();
  run.precision = name_of(engine.precision());
  run.threads = omp_get_max_threads();
  run.depth = placement.depth;
  for (int axis = 0; axis < engine.domain().dims; ++axis) {
    run.split.push_back(placement.split[axis]);
    run.points.push_back(view.extent(axis));
  }
  run.iterations = engine.sweeps_done();
  run.seconds = engine.seconds();
  run.restarted_at = engine.resumed_at();
  if (const Index sweeps = run.iterations - run.restarted_at.value_or(0); sweeps > 0)
    run.cell_updates_per_second = updates_per_sweep * static_cast<double>(sweeps) / run.seconds;
  return run;
}

}  // namespace exastep
