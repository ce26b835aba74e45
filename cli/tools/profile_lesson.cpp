#include <fmt/format.h>

#include <cstdio>

#include "base/output_file.hpp"
#include "cli/tools/profile_arguments.hpp"
#include "tools/profile/records/records.hpp"

namespace exastep::cli {
namespace {

void conclude(const Communicator& self, const lesson::Outcome& outcome) {
  const std::optional<double> best = outcome.best_of_cub_pct();
  if (!best) return;
  fmt::print(
      "\nThe best step reaches {:.1f}% of CUB's bandwidth. The kernels are in tools/profile/lesson/steps, or in\n"
      "share/exastep/lesson where exastep is installed. To see what limits each of them:\n"
      "  exastep profile --kernels --top 15 -- exastep profile --lesson reduce --once\n",
      *best);
  const Energy& energy = outcome.results.back().energy;
  if (!energy.joules) notes_of(self)("no joules: " + energy.reason);
}

void run_reduce(const Communicator& self, const ProfileArguments& arguments, const lesson::Settings& settings) {
  if (arguments.out) throw InputError("--out keeps a profiler's export, and --lesson makes none; did you mean --json?");
  const lesson::Outcome outcome = run_lesson(*open_reducer(settings), settings, [](const std::string& line) {
    fmt::print("{}", line);
    static_cast<void>(std::fflush(stdout));
  });
  conclude(self, outcome);
  if (arguments.record) {
    profile::RecordHead head{arguments.line, describe_machine(self)};
    head.machine.gpu = outcome.gpu.name;
    head.machine.driver = fmt::format("CUDA {}.{}", outcome.gpu.driver / 1000, outcome.gpu.driver % 1000 / 10);
    write_file(*arguments.record, profile::lesson_record(head, outcome));
  }
  for (const lesson::StepResult& result : outcome.results) {
    if (result.mistake.empty()) continue;
    throw Error(Status::not_achieved, fmt::format("{}: {}; if its kernel was changed, try: exastep profile --check",
                                                  result.step.name, result.mistake));
  }
}

}  // namespace

ProfileRun declare_reduce_lesson(Options& options) {
  const auto settings = std::make_shared<lesson::Settings>();
  options.count("--length", settings->length, 1, lesson::longest_array, "How many floats the lesson adds (2^28)");
  options.flag(
      "--once", [=] { settings->once = true; }, "Run each step of the lesson once, untimed, as a profiler needs");
  for (const char* flag : {"--length", "--once"}) options.needs(flag, "--lesson");
  return [=](const Communicator& self, const ProfileArguments& arguments) { run_reduce(self, arguments, *settings); };
}

}  // namespace exastep::cli
