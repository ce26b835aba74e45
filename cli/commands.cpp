#include "cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace exastep::cli {
namespace {

struct Entry {
  const char* name;
  const char* summary;
  Command (*parse)(Options&, const Invocation&);
};

constexpr std::array commands{
    Entry{"solve", "Solve a diffusion or Poisson problem", parse_solve},
    Entry{"jacobi", "Run the standard multi-GPU Jacobi benchmark", parse_jacobi},
    Entry{"bench", "Measure MPI, NCCL, NVSHMEM or copies, or test a new cluster", parse_bench},
    Entry{"import", "Read the output of OSU, nccl-tests and rccl-tests", parse_import},
    Entry{"report", "Turn records and logs into a page, figures, CSV or an RO-Crate", parse_report},
    Entry{"compare", "Find regressions between two records or logs", parse_compare},
    Entry{"tune", "Tune a kernel or the solver for time, energy and error", parse_tune},
    Entry{"clocks", "Find the clock at which a GPU uses the least energy", parse_clocks},
    Entry{"energy", "Meter the energy of any program", parse_energy},
    Entry{"profile", "Say what limits a kernel or a program, and what to change", parse_profile},
    Entry{"plan", "Predict scaling, choose settings and write the batch script", parse_plan},
    Entry{"doctor", "Show what was built and found, and try each transport", parse_doctor},
    Entry{"completion", "Print the completion script for a shell", parse_completion},
};

std::string help() {
  std::string text =
      "Structured-grid solvers, benchmarks, tuning and profiling for one CPU or many GPUs\n"
      "Usage: exastep COMMAND [ARGUMENTS]\n\n";
  for (const Entry& command : commands) text += fmt::format("  {:<10} {}\n", command.name, command.summary);
  return text +
         "\nexastep COMMAND --help lists a command's flags, and exastep --version prints the version.\n"
         "Example: exastep solve examples/plate.toml\n";
}

}  // namespace

Words command_names() {
  Words names;
  for (const Entry& command : commands) names.emplace_back(command.name);
  return names;
}

Command parse_command(const Words& line) {
  if (auto linked = parse_linked_bench(line)) return *linked;
  Words names = command_names();
  if (line.size() < 2) {
    throw InputError(fmt::format("no command was given; use one of {}, or see --help", fmt::join(names, ", ")));
  }
  const std::string& first = line[1];
  if (first == "--help" || first == "-h") return printing(help());
  if (first == "--complete") return complete({line.begin() + 2, line.end()});
  if (first == "--version") return printing("exastep " EXASTEP_VERSION "\n");
  for (const Entry& command : commands) {
    if (first != command.name) continue;
    Options options("exastep " + first, command.summary);
    return command.parse(options, {line, {line.begin() + 2, line.end()}});
  }
  if (first.starts_with('-')) names = {"--help", "--version"};
  throw InputError(fmt::format("unknown argument '{}'; {}", first, suggestion(first, names)));
}

Words take_wrapped(Words& arguments) {
  const auto mark = std::find(arguments.begin(), arguments.end(), "--");
  if (mark == arguments.end()) return {};
  Words wrapped(mark + 1, arguments.end());
  arguments.erase(mark, arguments.end());
  return wrapped;
}

Command printing(const std::string& text) {
  return {[text](MpiSession& session) {
    if (session.world().is_root()) fmt::print("{}", text);
  }};
}

Command printing(const Help& help) {
  Command command = printing(help.text);
  command.flags = help.flags;
  return command;
}

std::function<void(const std::string&)> notes_of(const Communicator& world) {
  return [prints = world.is_root()](const std::string& note) {
    if (prints) fmt::print(stderr, "exastep: {}\n", note);
  };
}

}  // namespace exastep::cli
