#include "solve/outputs.hpp"

#include <fmt/format.h>
#include <omp.h>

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
    std::vector<Destination> destinations{{"--checkpoint", checkpoints.save_to}, {"--trace", trace}};
    for (const std::filesystem::path& path : records) destinations.push_back({"--json", path});
    check_outputs(destinations, {input});
    for (const std::filesystem::path& path : fields) destinations.push_back({"--out", path});
    check_outputs(destinations, {});
    // A new checkpoint may replace the one that the run starts from. Any other output would end the chance to go on.
    destinations.erase(destinations.begin());
    if (checkpoints.restart_from) check_outputs(destinations, {*checkpoints.restart_from});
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

RunFigures run_figures(Engine& engine, const Box& view, double updates_per_sweep) {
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
  run.energy = engine.energy();
  run.tuned = placement.is_tuned;
  run.restarted_at = engine.resumed_at();
  if (const Index sweeps = run.iterations - run.restarted_at.value_or(0); sweeps > 0)
    run.cell_updates_per_second = updates_per_sweep * static_cast<double>(sweeps) / run.seconds;
  return run;
}

}  // namespace exastep
