#include "app/run/solve.hpp"

#include <fmt/format.h>

#include "analysis/conduction.hpp"
#include "analysis/probes.hpp"
#include "api/simulation.hpp"
#include "app/problem/problem_file.hpp"
#include "app/run/metering.hpp"
#include "app/run/plane_samples.hpp"
#include "app/run/snapshots.hpp"
#include "base/file_text.hpp"

namespace exastep {
namespace {

std::vector<std::vector<double>> preview_of(DistributedField& field, const Grid& grid) {
  constexpr Index side = 32;
  const Patch samples = sample_plane(field, grid, side).samples;
  std::vector<std::vector<double>> rows;
  for_each_row(samples.box(),
               [&](const Point& at) { rows.emplace_back(&samples[at], &samples[at] + samples.box().extent(0)); });
  return rows;
}

}  // namespace

Problem load_problem(const Communicator& group, const std::filesystem::path& path) {
  return std::move(load_refined(group, path, 1).front());
}

std::vector<Problem> load_refined(const Communicator& group, const std::filesystem::path& path, int grids) {
  std::string text;
  group.on_root([&] { text = read_text(path, "put large data in .npy files"); });
  text = group.broadcast(text);
  std::vector<Problem> problems(grids);
  group.agree([&] {
    for (int level = 0; level < grids; ++level) problems[level] = parse_problem(text, path, 1 << level);
  });
  return problems;
}

SolveRecord record_of(Model& model, const Outcome& outcome, RunFigures run) {
  const Problem& problem = model.problem;
  run.converged = !outcome.shortfall;
  return {.run = std::move(run),
          .problem = problem.place.text,
          .cells = problem.grid.cells,
          .method = outcome.method,
          .fields = varying_fields(model.equation.signature),
          .taps = model.equation.signature.taps,
          .tolerance = outcome.tolerance,
          .error_estimate = outcome.error_estimate,
          .residual = outcome.residual,
          .residuals = outcome.residuals,
          .time = outcome.time,
          .time_step = outcome.time_step,
          .probes = read_probes(model),
          .flux = outcome.statistics.flux.totals,
          .integral = outcome.statistics.integral,
          .min = outcome.statistics.min,
          .max = outcome.statistics.max,
          .preview = {},
          .y_down = problem.y_down,
          .warnings = outcome.warnings,
          .conduction = conduction_of(model, outcome),
          .refinement = std::nullopt};
}

Solution solve(const Communicator& group, const Problem& problem, const RunSettings& settings, const Outputs& outputs,
               const Listener& listener) {
  outputs.check(group, problem);
  Checkpoints checkpoints(group, outputs.checkpoints);
  Snapshots* series = nullptr;
  const auto under_way = [&](const Progress& now) {
    series->begin();
    if (listener.progress) listener.progress(now);
  };
  Simulation simulation(group, problem, settings, checkpoints, checkpoints.resumes_sweeps(),
                        problem.time ? under_way : listener.progress);
  Model& model = simulation.model();
  model.is_field_wanted = !outputs.fields.empty() || listener.solved;
  for (const std::string& note : model.field.placement().notes) listener.note(note);
  Snapshots snapshots(model, outputs);
  series = &snapshots;
  ModelMeter meter(model, Meter::Watch::unhurried);
  const Outcome outcome = simulation.solve([&](double time) { snapshots.take(time); });
  if (problem.time) snapshots.begin();
  checkpoints.finish();

  const Grid& grid = problem.grid;
  SolveRecord record = record_of(model, outcome, run_figures(model, grid.domain.box(), meter.energy()));
  record.preview = preview_of(model.field, grid);
  const FaceFluxes faces{model};
  const FaceFluxes* fluxes = problem.writes_flux ? &faces : nullptr;
  outputs.write_fields(model.field, problem, grid.domain.box(), outcome.time, fluxes);
  outputs.write_records(group, record);
  if (listener.solved) listener.solved(model, fluxes);
  return {record, outcome.shortfall, snapshots.taken()};
}

}  // namespace exastep
