#include "app/run/solve.hpp"

#include <fmt/format.h>

#include "analysis/conduction.hpp"
#include "analysis/probes.hpp"
#include "app/problem/problem_file.hpp"
#include "app/run/metering.hpp"
#include "app/run/plane_samples.hpp"
#include "app/run/snapshots.hpp"
#include "base/file_text.hpp"
#include "linear/steady.hpp"
#include "model/input_checks.hpp"
#include "time/transient.hpp"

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

Outcome solve_in_time(Model& model, Checkpoints& checkpoints, const ProgressReport& progress, Snapshots& snapshots) {
  const auto under_way = [&](const Progress& now) {
    snapshots.begin();
    if (progress) progress(now);
  };
  Outcome outcome = solve_transient(model, checkpoints, under_way, [&](double time) { snapshots.take(time); });
  snapshots.begin();
  return outcome;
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

Solution solve(const Communicator& group, const Problem& problem, const RunSettings& settings, const Outputs& outputs,
               const Listener& listener) {
  outputs.check(group, problem);
  group.agree([&] { check_regions(problem); });
  Checkpoints checkpoints(group, outputs.checkpoints);
  RunSettings chosen = settings;
  chosen.multigrid = takes_multigrid(problem, settings.precision, checkpoints.resumes_sweeps());
  Model model(group, problem, chosen);
  check_sides_conduct(model);
  model.is_field_wanted = !outputs.fields.empty() || listener.solved;
  for (const std::string& note : model.field.placement().notes) listener.note(note);
  Snapshots snapshots(model, outputs);
  ModelMeter meter(model, Meter::Watch::unhurried);
  const Outcome outcome = problem.time ? solve_in_time(model, checkpoints, listener.progress, snapshots)
                                       : solve_steady(model, checkpoints, listener.progress);
  checkpoints.finish();

  const Grid& grid = problem.grid;
  SolveRecord record{.run = run_figures(model, grid.domain.box(), meter.energy()),
                     .problem = problem.place.text,
                     .cells = grid.cells,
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
                     .preview = preview_of(model.field, grid),
                     .y_down = problem.y_down,
                     .warnings = outcome.warnings,
                     .conduction = conduction_of(model, outcome),
                     .refinement = std::nullopt};
  record.run.converged = !outcome.shortfall;
  const FaceFluxes faces{model};
  const FaceFluxes* fluxes = problem.writes_flux ? &faces : nullptr;
  outputs.write_fields(model.field, problem, grid.domain.box(), outcome.time, fluxes);
  outputs.write_records(group, record);
  if (listener.solved) listener.solved(model, fluxes);
  return {record, outcome.shortfall, snapshots.taken()};
}

}  // namespace exastep
