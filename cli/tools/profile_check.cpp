#include <fmt/format.h>

#include <sstream>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/tools/profile_arguments.hpp"
#include "mpi/file_gather.hpp"
#include "mpi/launch.hpp"
#include "tools/profile/check/sanitizer.hpp"

namespace exastep::cli {
namespace {

using namespace profile::check;

/// What the ranks of a job found.
struct Checked {
  Faults faults;
  std::string logs;
  Ending ending;  ///< The first failure's.
  std::vector<std::size_t> missing;
};

/// A letter is how the program ended, and then the log.
Checked read_letters(const std::vector<std::optional<std::string>>& letters) {
  Checked all;
  for (std::size_t rank = 0; rank < letters.size(); ++rank) {
    if (!letters[rank]) {
      all.missing.push_back(rank);
      all.faults.warnings.push_back(fmt::format("rank {} did not report", rank));
      continue;
    }
    std::istringstream letter(*letters[rank]);
    Ending ending;
    letter >> ending.status >> ending.signal;
    if (all.ending.status == 0) all.ending = ending;
    all.faults.read(letter, letters.size() > 1 ? std::optional<int>(rank) : std::nullopt);
    if (letters.size() > 1) all.logs += fmt::format("rank {}\n", rank);
    all.logs += letters[rank]->substr(letters[rank]->find('\n') + 1);
  }
  return all;
}

/// A clean verdict needs a program that ran to its end under a sanitizer that worked.
void require_whole_check(const Checked& all, const std::string& program) {
  if (const auto& obstacle = all.faults.obstacle) {
    throw RunError(
        fmt::format("compute-sanitizer could not check {}: {}; check that it runs by itself, and uses CUDA on a "
                    "GPU that the sanitizer supports",
                    program, *obstacle));
  }
  if (all.ending.status != 0) {
    throw RunError(
        fmt::format("{} {} with no fault found until then; try another --tool, or a debugger for its host code",
                    program, all.ending.text()));
  }
  if (!all.missing.empty()) {
    throw RunError(fmt::format("rank {} did not report; run in a folder that all ranks share", all.missing[0]));
  }
}

void run(const Communicator& world, const ProfileArguments& arguments, const std::string& tool) {
  if (arguments.program.empty()) throw InputError("--check runs a program; give one after --");
  require_sanitizer(arguments.program[0]);
  const FileGather ranks_files(arguments.line);
  const auto [ending, log] = run_sanitizer(tool, arguments.program);
  const bool failed = ending.status != 0;
  const auto letters = ranks_files.gather(fmt::format("{} {}\n{}", ending.status, ending.signal, log), failed);
  if (letters.empty()) {
    if (failed) throw PassedStatus{static_cast<int>(Status::failure)};
    return;
  }

  const Checked all = read_letters(letters);
  if (arguments.out) write_file(*arguments.out, all.logs);
  const std::size_t count = all.faults.ranked().size();
  // Where the sanitizer does not support the GPU, it makes CUDA's calls fail.
  const bool only_consequences = count > 0 && all.faults.ranked()[0].rule == "failed-call" && all.faults.obstacle;
  if (count == 0 || only_consequences) require_whole_check(all, arguments.program[0]);
  Machine machine = describe_machine(world);
  machine.ranks = static_cast<int>(letters.size());
  if (arguments.record) {
    write_file(*arguments.record, faults_record(all.faults, tool, arguments.line, machine, all.ending.status));
  }
  fmt::print("{}", faults_text(all.faults, tool));
  static_cast<void>(std::fflush(stdout));
  if (count > 0) {
    throw Error(Status::not_achieved,
                fmt::format("{} found {} in {}", tool, counted(count, "fault"), arguments.program[0]));
  }
}

}  // namespace

ProfileRun declare_check_profile(Options& options) {
  const auto tool = std::make_shared<std::string>("memcheck");
  options.choice(
      "--tool", {"memcheck", "racecheck", "initcheck", "synccheck"}, [tool](const std::string& name) { *tool = name; },
      "What --check seeks: bad accesses (the default), races, unwritten memory or misused barriers");
  options.needs("--tool", "--check");
  return [tool](const Communicator& world, const ProfileArguments& arguments) { run(world, arguments, *tool); };
}

}  // namespace exastep::cli
