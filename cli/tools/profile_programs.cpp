#include <fmt/format.h>
#include <fmt/ranges.h>

#include <climits>
#include <csignal>
#include <set>

#include "app/trace/trace_file.hpp"
#include "cli/tools/profile_arguments.hpp"
#include "cli/tools/wrapped_files.hpp"
#include "mpi/file_gather.hpp"
#include "mpi/launch.hpp"
#include "tools/profile/trace/input/imports.hpp"
#include "tools/profile/trace/input/tracer.hpp"
#include "tools/profile/trace/outcome.hpp"

namespace exastep::cli {
namespace {

using namespace profile::trace;
using Range = std::optional<std::string>;

constexpr const char* default_trace = "exastep-trace.json";

void warn_of_shared_gpus(Summary& summary) {
  std::map<std::string, std::set<int>> ranks_on;
  for (const Account& account : summary.accounts) {
    std::set<int>& ranks = ranks_on[account.gpu.uuid];
    ranks.insert(account.rank);
    if (ranks.size() > 1 && !account.gpu.uuid.empty()) {
      summary.warn("ranks share a GPU, so a rank's times include the others' turns; give each its own to judge speed");
    }
  }
}

void present(const Communicator& world, const ProfileArguments& arguments, Summary& summary,
             std::optional<int> status) {
  warn_of_shared_gpus(summary);
  const auto verdict = judge(summary);
  // The machine that reads an export is not the one that it was measured on.
  const Machine machine = status ? describe_machine(world) : Machine();
  if (arguments.record)
    write_file(*arguments.record, outcome_record(summary, verdict, arguments.line, machine, status));
  fmt::print("{}", outcome_text(summary, verdict, arguments.top));
  if (arguments.record) fmt::print("wrote {}\n", arguments.record->string());
  static_cast<void>(std::fflush(stdout));
}

std::string no_range_text(const std::string& range) {
  return fmt::format("--range {}: no work was queued in a range of that name; leave it out to see the ranges", range);
}

void read_imports(const Communicator& world, const ProfileArguments& arguments, const Range& range) {
  Summary summary;
  std::optional<TraceWriter> writer;
  const Summary totals = import_profiles(arguments.imports, [&](const ProcessTrace& process) {
    summary.add(summarise(process, range));
    if (arguments.out && !writer) writer.emplace(*arguments.out);
    if (writer) writer->add(process);
  });
  if (range && summary.accounts.empty()) throw InputError(no_range_text(*range));
  if (summary.accounts.empty()) summary.add(totals);
  for (const std::string& text : totals.warnings) summary.warn(text);
  if (!summary.accounts.empty() && !totals.empty()) summary.warn("nsys's summaries were passed over for the timeline");
  if (summary.empty()) {
    const std::string why =
        summary.warnings.empty() ? arguments.imports[0].string() + ": has no events" : summary.warnings[0];
    throw InputError(why + "; trace a run that uses the GPU, and import its cuda_gpu_kern_sum or its SQLite export");
  }
  if (arguments.out && !writer) throw InputError("--out: nsys's summaries hold no timeline to write; leave it out");
  if (writer) {
    writer->commit();
    summary.traces.push_back(arguments.out->string());
  }
  present(world, arguments, summary, std::nullopt);
}

RankReport trace_this_rank(const ProfileArguments& arguments, const std::filesystem::path& trace, const Range& range) {
  TracedRun run = trace_program(arguments.program, trace, range);
  const std::string failure = run.ending.status == 0 ? "" : arguments.program[0] + " " + run.ending.text();
  return {run.ending.status, failure, std::move(run.summary)};
}

/// The first failure, and all the summaries.
RankReport joined(const std::vector<std::optional<std::string>>& letters) {
  RankReport all;
  for (std::size_t rank = 0; rank < letters.size(); ++rank) {
    if (!letters[rank]) {
      all.summary.warn(fmt::format("rank {} did not report; --import its trace if it has written one", rank));
      continue;
    }
    const RankReport report = unpacked(*letters[rank]);
    all.summary.add(report.summary);
    // The launcher ends the other ranks with SIGTERM once one has failed.
    constexpr int terminated = 128 + SIGTERM;
    const bool tells_more = all.status == 0 || (all.status == terminated && report.status != terminated);
    if (report.status == 0 || !tells_more) continue;
    all.status = report.status;
    all.failure = letters.size() > 1 ? fmt::format("rank {}: {}", rank, report.failure) : report.failure;
  }
  return all;
}

/// The ranks whose traces could clash with another file. If the program is a launcher, any number may turn up.
std::set<int> ranks_to_check(const ProfileArguments& arguments, const std::filesystem::path& trace) {
  if (const Launch launch = this_launch(); launch.size > 1) return {launch.rank};
  std::vector<std::filesystem::path> files = files_of_program(arguments.program);
  if (arguments.record) files.push_back(resolved(*arguments.record));
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(trace.parent_path() / ".", unreadable))
    files.push_back(entry.path());
  std::set<int> ranks;
  const std::string lead = trace.stem().string() + ".rank";
  for (const std::filesystem::path& file : files) {
    const std::string name = file.filename().string();
    if (!name.starts_with(lead)) continue;
    const std::string digits = name.substr(lead.size(), name.find('.', lead.size()) - lead.size());
    if (const auto rank = number_in(digits, 0, INT_MAX)) ranks.insert(*rank);
  }
  return ranks;
}

void check_trace_name(const ProfileArguments& arguments, const std::filesystem::path& trace) {
  std::error_code unknown;
  if (std::filesystem::is_other(trace, unknown) || trace.parent_path() == "/dev") {
    throw InputError(
        fmt::format("--out {}: a trace is gathered beside its file; name an ordinary one", trace.string()));
  }
  std::vector<Destination> outputs{{"--json", arguments.record}, {"--out", trace}};
  for (const int rank : ranks_to_check(arguments, trace)) outputs.push_back({"--out", path_for_rank(trace, rank)});
  check_outputs_beside(outputs, arguments.program);
}

void run_traced(const Communicator& world, const ProfileArguments& arguments, const Range& range) {
  const std::filesystem::path trace = arguments.out.value_or(default_trace);
  check_trace_name(arguments, trace);
  const FileGather ranks_files(arguments.line);
  RankReport own;
  try {
    own = trace_this_rank(arguments, trace, range);
  } catch (const Error& error) {
    static_cast<void>(ranks_files.gather(packed({static_cast<int>(error.status()), error.what(), {}}), true));
    throw;
  }
  const auto letters = ranks_files.gather(packed(own), own.status != 0);
  if (letters.empty()) {
    if (own.status != 0) throw PassedStatus{static_cast<int>(Status::failure)};
    return;
  }

  RankReport all = joined(letters);
  Summary& summary = all.summary;
  const bool kept = !summary.traces.empty();
  const bool has_gpu_work = !summary.kernels.empty() || !summary.copies.empty();
  if (kept && (has_gpu_work || !range)) present(world, arguments, summary, all.status);
  if (all.status != 0) {
    throw RunError(all.failure + (kept ? "; what it did until then is in " + traces_text(summary)
                                       : " before any work was traced; make it run without exastep first"));
  }
  if (has_gpu_work) return;
  if (range && kept) throw InputError(no_range_text(*range) + ": exastep profile --import " + summary.traces[0]);
  if (!summary.warnings.empty())
    throw RunError(fmt::format("no GPU work was traced: {}", fmt::join(summary.warnings, "; ")));
  throw RunError(arguments.program[0] +
                 " did no work on a GPU; check that it finds one and uses CUDA. On the CPU, use exastep solve --trace");
}

}  // namespace

ProfileRun declare_trace_profile(Options& options) {
  const auto range = std::make_shared<Range>();
  options.value(
      "--range", "NAME", [range](const std::string& name) { *range = name; },
      "Judge the work that is queued in this NVTX range, not the main loop");
  return [range](const Communicator& world, const ProfileArguments& arguments) {
    (arguments.program.empty() ? read_imports : run_traced)(world, arguments, *range);
  };
}

bool is_program_profile(const std::filesystem::path& file) { return profile::trace::is_program_profile(file); }

}  // namespace exastep::cli
