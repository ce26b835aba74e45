#include "solve/outputs.hpp"

#include <fmt/format.h>
#include <omp.h>

#include "base/output_file.hpp"
#include "base/phase.hpp"
#include "io/series_index.hpp"
#include "solve/field_file.hpp"

namespace exastep {
namespace {

void check_not_snapshots(const std::vector<Destination>& others, const std::filesystem::path& field) {
  for (const auto& [flag, path] : others) {
    if (!path || !is_numbered(*path, field)) continue;
    throw InputError(fmt::format("{} {}: a snapshot of --out {} could replace this; choose another name", flag,
                                 path->string(), field.string()));
  }
}

}  // namespace

void Outputs::add(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".json") {
    records.push_back(path);
  } else {
    (extension == ".csv" ? histories : fields).push_back(path);
  }
}

std::vector<FieldOutput> Outputs::field_outputs(const Problem& problem) const {
  std::vector<FieldOutput> outputs;
  for (const std::filesystem::path& path : fields) {
    if (const auto field = field_for(path)) {
      outputs.push_back({*field, path});
    } else if (std::ranges::none_of(fields, [&](const auto& other) { return field_for(other) == path; })) {
      outputs.push_back({path, problem.output_times.empty() ? std::nullopt : std::optional(index_for(path))});
    }
  }
  return outputs;
}

void Outputs::check(const Communicator& group, const Problem& problem) const {
  group.on_root([&] {
    if (!histories.empty() && problem.output_times.empty()) {
      throw InputError(
          fmt::format("--out {}: a .csv is a history of probes and fluxes, which needs a problem with [output] times; "
                      "add those, or write the field as .npy, .vti or .h5",
                      histories[0].string()));
    }
    const std::vector<FieldOutput> outputs = field_outputs(problem);
    std::vector<Destination> destinations{{"--checkpoint", checkpoints.save_to}, {"--trace", trace}};
    for (const std::filesystem::path& path : records) destinations.push_back({"--json", path});
    for (const std::filesystem::path& path : histories) destinations.push_back({"--out", path});
    for (const FieldOutput& output : outputs) {
      check_field_format(output.field, problem.grid);
      if (output.index) check_listable(output.field);
      destinations.push_back({"--out", output.index});
    }
    check_outputs(destinations, {input});
    for (const FieldOutput& output : outputs) destinations.push_back({"--out", output.field});
    check_outputs(destinations, {});
    // A new checkpoint may replace the one that the run starts from. Any other output would end the chance to go on.
    if (checkpoints.restart_from)
      check_outputs({destinations.begin() + 1, destinations.end()}, {*checkpoints.restart_from});
    if (problem.output_times.empty()) return;
    destinations.push_back({"--restart", checkpoints.restart_from});
    for (const FieldOutput& output : outputs) check_not_snapshots(destinations, output.field);
  });
}

void Outputs::write_fields(Engine& engine, const Problem& problem, const Box& view, std::optional<double> time) const {
  const Phase phase("write");
  for (const FieldOutput& output : field_outputs(problem)) {
    write_field(engine, problem.grid, view, time, output.field);
    if (!output.index || !problem.output_times.empty()) continue;
    const TimeLogForm form = index_form(output.field);
    const std::string entry = index_entry(output.field, frame_of(engine, problem.grid, view, time));
    engine.group().on_root([&] { write_file(*output.index, form.header + entry + '\n' + form.footer); });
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
  run.precision = name_of(engine.stored_precision());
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
