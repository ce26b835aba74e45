#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "cli/run_arguments.hpp"
#include "solve/solve.hpp"
#include "transport/choice.hpp"

namespace exastep::cli {
namespace {

struct SolveArguments {
  RunArguments run;
  std::filesystem::path problem;
};

void choose_outputs(const std::filesystem::path& problem, Outputs& outputs) {
  if (outputs.fields.empty() && outputs.records.empty()) {
    for (const char* ending : {".out.npy", ".out.png"}) outputs.fields.emplace_back(problem.stem().string() + ending);
  }
  outputs.input = problem;
}

void print_summary(const SolveRecord& record, const Outputs& outputs) {
  const RunFigures& run = record.run;
  fmt::print("{}: {} points, {}, {} back end{}, {} rank{}{}\n", record.problem, fmt::join(run.points, " x "),
             run.precision, run.backend, run.machine.gpu ? fmt::format(" ({})", *run.machine.gpu) : "",
             run.machine.ranks, run.machine.ranks == 1 ? "" : "s",
             run.devices > run.machine.ranks ? fmt::format(", {} devices", run.devices) : "");
  if (run.restarted_at) fmt::print("restarted at iteration {}\n", *run.restarted_at);
  for (const std::string& warning : record.warnings) fmt::print("warning: {}\n", warning);
  if (record.time) {
    fmt::print("reached time {:g} in {} steps", *record.time, run.iterations);
  } else {
    fmt::print("{} at residual {:.2e} after {} sweeps", run.converged ? "converged" : "stopped", *record.residual,
               run.iterations);
  }
  fmt::print(", {:.3g} s", run.seconds);
  if (run.cell_updates_per_second) fmt::print(", {:.4g} G updates/s", *run.cell_updates_per_second / 1e9);
  if (run.energy.energy.joules) fmt::print(", {}", run.energy.energy.text());
  fmt::print("\n");

  const auto print_value = [](const std::string& label, double value) {
    fmt::print("  {:<20} {: .9g}\n", label, value);
  };
  for (const auto& [name, value] : record.probes) print_value("probe " + name, value);
  for (const auto& [name, value] : record.flux) print_value("flux " + name, value);
  print_value("integral", record.integral);
  print_value("min", record.min);
  print_value("max", record.max);
  for (const auto* paths : {&outputs.fields, &outputs.records}) {
    for (const std::filesystem::path& path : *paths) fmt::print("wrote {}\n", path.string());
  }
}

void run(MpiSession& session, SolveArguments arguments) {
  const Communicator& world = session.world();
  const Problem problem = load_problem(world, arguments.problem);
  choose_outputs(arguments.problem, arguments.run.outputs);
  arguments.run.settings.precision = arguments.run.precision.value_or(problem.precision);
  apply_run_arguments(session, arguments.run, problem.grid.domain.dims);

  const Solution solution = [&] {
    // Open MPI gives its ranks a terminal even when its own output goes to a file.
    ProgressLine line(!session.launched() && isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb");
    const auto show = [&](const Progress& progress) {
      if (world.is_root()) line.show(progress);
    };
    return solve(world, problem, arguments.run.settings, arguments.run.outputs, {notes_of(world), show});
  }();
  if (world.is_root()) print_summary(solution.record, arguments.run.outputs);
  if (solution.shortfall) throw Error(Status::not_achieved, problem.place.text + ": " + *solution.shortfall);
}

}  // namespace

Command parse_solve(Options& options, const Invocation& invocation) {
  SolveArguments solve;
  solve.run.outputs.command = invocation.line;
  options.operands(
      "problem", 1, 1, [&](const std::string& path) { solve.problem = path; }, "The problem file, in TOML");
  add_run_options(options, solve.run, with_auto(transport_names()));
  solve.run.settings.use_tuned = true;
  options.flag(
      "--no-tuned", [&] { solve.run.settings.use_tuned = false; }, "Ignore the choice that exastep tune stored");
  options.footer(
      "With neither --out nor --json, NAME.toml gives NAME.out.npy and NAME.out.png in the current folder.\n"
      "Example: exastep solve examples/plate.toml --out plate.png --json plate.json");
  if (const auto help = options.parse(invocation.arguments)) return printing(*help);
  check_together(solve.run);
  return {[solve](MpiSession& session) { with_trace(session.world(), solve.run, [&] { run(session, solve); }); }};
}

}  // namespace exastep::cli
