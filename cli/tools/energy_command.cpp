#include <fmt/format.h>

#include "base/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/tools/wrapped_files.hpp"
#include "mpi/launch.hpp"
#include "tools/energy/program_energy.hpp"

namespace exastep::cli {
namespace {

/// To standard error, which leaves the program's own output as it is.
void print_energy(const ProgramEnergy& result) {
  std::string text;
  for (const auto& [host, metered] : result.readings) {
    text += fmt::format("  {} {} ({}): {}", host, metered.name, metered.place, metered.energy.text());
    if (metered.mean_watts()) text += fmt::format(", mean {:.0f} W", *metered.mean_watts());
    if (metered.peak_watts) text += fmt::format(", peak {:.0f} W", *metered.peak_watts);
    if (metered.clock_mhz) text += fmt::format(", {:.0f} MHz", *metered.clock_mhz);
    if (metered.throttling) text += ", throttling: " + (metered.throttling->empty() ? "none" : *metered.throttling);
    text += '\n';
  }
  for (const std::string& warning : result.warnings) text += fmt::format("  warning: {}\n", warning);
  fmt::print(stderr, "exastep: energy over {:.3f} s: {}{}\n{}", result.seconds,
             result.total.joules ? "" : "not measured: ", result.total.text(), text);
}

}  // namespace

Command parse_energy(Options& options, const Invocation& invocation) {
  Words words = invocation.arguments;
  const Words program = take_wrapped(words);
  std::optional<std::filesystem::path> record;
  options.path("--json", record, "Write the record");
  options.footer(
      "Runs the program after --, and exits with its status. Under mpirun or srun it sums the machines.\n"
      "Example: exastep energy --json energy.json -- ./app input.dat");
  const bool names_program_bare = program.empty() && !words.empty() && !words.front().starts_with('-');
  if (const auto help = names_program_bare ? std::nullopt : options.parse(words)) return printing(*help);
  if (program.empty()) throw InputError("name the program to meter after --, as in exastep energy -- ./app");

  const auto run = [=, line = invocation.line](MpiSession& session) {
    const bool reports = this_launch().rank == 0;
    if (reports) check_outputs_beside({{"--json", record}}, program);
    const ProgramEnergy result = meter_program(program, line);
    if (reports) print_energy(result);
    if (reports && record) write_file(*record, to_json(result, describe_machine(session.world()), line));
    if (result.ending.status != 0) throw PassedStatus{result.ending.status};
  };
  return {run, {.left_to_child = true}};
}

}  // namespace exastep::cli
