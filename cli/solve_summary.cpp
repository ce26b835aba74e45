#include "cli/solve_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/text.hpp"

namespace exastep::cli {
namespace {

void print_run(const SolveRecord& record) {
  const RunFigures& run = record.run;
  fmt::print("{}: {} {}, {}, {} back end{}, {}{}\n", record.problem, fmt::join(run.points, " x "),
             record.cells ? "cells" : "points", run.precision, run.backend,
             run.machine.gpu ? fmt::format(" ({})", *run.machine.gpu) : "", counted(run.machine.ranks, "rank"),
             run.devices > run.machine.ranks ? fmt::format(", {} devices", run.devices) : "");
  if (run.restarted_at) fmt::print("restarted at iteration {}\n", *run.restarted_at);
  for (const std::string& warning : record.warnings) fmt::print("warning: {}\n", warning);
  if (record.time) {
    fmt::print("reached time {:g} in {}", *record.time, counted(run.iterations, record.method + " step"));
  } else {
    fmt::print("{} after {}", run.converged ? "converged" : "stopped",
               counted(run.iterations, record.method == "jacobi" ? "Jacobi sweep" : record.method + " iteration"));
  }
  if (record.error_estimate) fmt::print(", estimated error {:.1e}", *record.error_estimate);
  fmt::print(", {:.3g} s", run.seconds);
  // An iteration of these does the work of many sweeps.
  if (run.cell_updates_per_second && record.method != "multigrid" && record.method != "implicit")
    fmt::print(", {:.4g} G updates/s", *run.cell_updates_per_second / 1e9);
  if (run.energy.energy.joules) fmt::print(", {}", run.energy.energy.text());
  fmt::print("\n");
}

void print_value(const std::string& label, std::optional<double> value) {
  if (value) fmt::print("  {:<22} {: .9g}\n", label, *value);
}

void print_conduction(const Conduction& found) {
  fmt::print(found.connected ? fmt::runtime("conduction along {0}\n")
                             : fmt::runtime("no conducting path connects {0}_min and {0}_max\n"),
             found.axis);
  print_value("effective conductivity", found.effective_conductivity);
  print_value("conducting fraction", found.conducting_fraction);
  print_value("tortuosity factor", found.tortuosity_factor);
}

void print_refinement(const Refinement& refinement) {
  constexpr std::array<std::pair<const char*, const char*>, 4> meanings{
      {{"assumed", "two grids show no order, so 2 is assumed; use --refine 3 to observe it"},
       {"settled", "the last change is within the solver's own error, so it shows no order"},
       {"oscillating", "the changes alternate in sign, so they show no order; the error is the values' range"},
       {"diverging", "the changes do not shrink, so there is no estimate; refine further or lower solver.tolerance"}}};
  std::vector<std::string> grids;
  grids.reserve(refinement.grids.size());
  for (const auto& points : refinement.grids) grids.push_back(fmt::to_string(fmt::join(points, " x ")));
  fmt::print("refinement over {}\n", fmt::join(grids, ", "));

  const auto text = [](const char* format, std::optional<double> value) {
    return value ? fmt::format(fmt::runtime(format), *value) : " -";
  };
  constexpr const char* row = "  {:<22} {:<16} {:<9} {:<9} {:<6} {:<16} {}\n";
  fmt::print(row, "", " finest", " error", " GCI", " order", " extrapolated", "convergence");
  for (const RefinedFigure& figure : refinement.figures) {
    fmt::print(row, figure.name, text("{: .9g}", figure.values.back()), text("{: .2g}", figure.error_estimate),
               text("{: .2g}", figure.gci()), text("{: .2f}", figure.order), text("{: .9g}", figure.extrapolated),
               figure.convergence);
  }
  for (const auto& [word, meaning] : meanings) {
    if (std::ranges::count(refinement.figures, word, &RefinedFigure::convergence) > 0)
      fmt::print("{}: {}\n", word, meaning);
  }
}

void print_written(const Problem& problem, Index snapshots, const Outputs& outputs) {
  for (const FieldOutput& output : outputs.field_outputs(problem)) {
    fmt::print("wrote {}", output.field.string());
    if (snapshots > 0) fmt::print(", and {} listed in {}", counted(snapshots, "snapshot"), output.index->string());
    if (output.index && problem.output_times.empty()) fmt::print(" and {}", output.index->string());
    fmt::print("\n");
  }
  for (const std::filesystem::path& path : outputs.histories)
    fmt::print("wrote {} to {}\n", counted(snapshots, "row"), path.string());
  for (const std::filesystem::path& path : outputs.records) fmt::print("wrote {}\n", path.string());
}

}  // namespace

void print_solution(const Problem& problem, const Solution& solution, const Outputs& outputs) {
  const SolveRecord& record = solution.record;
  print_run(record);
  for (const auto& [name, value] : record.probes) print_value("probe " + name, value);
  for (const auto& [name, value] : record.flux) print_value("flux " + name, value);
  print_value("integral", record.integral);
  print_value("min", record.min);
  print_value("max", record.max);
  if (record.conduction) print_conduction(*record.conduction);
  if (record.refinement) print_refinement(*record.refinement);
  print_written(problem, solution.snapshots, outputs);
}

}  // namespace exastep::cli
