#include <fmt/format.h>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "tools/import/source.hpp"
#include "tools/results/figures.hpp"

namespace exastep::cli {
namespace {

constexpr std::size_t most_runs_shown = 200;

struct ImportArguments {
  std::vector<std::filesystem::path> files;
  std::optional<std::filesystem::path> record;
  Words line;
};

/// ", at best 12316.84 MB/s at 4194304 bytes", of the rows that did not fail validation.
std::string best_of(const Table& rows) {
  std::optional<Figure> figure = main_figure(rows);
  if (!figure) return "";
  if (figure->key == "time_us") figure = figure_named("busbw_gb_s");
  std::optional<double> best;
  std::size_t best_row = 0;
  for (std::size_t row = 0, count = rows.size(); row < count; ++row) {
    const std::optional<double> value = number_of(rows.at(row, figure->key));
    if (!value || (best && (figure->higher_is_better ? *value <= *best : *value >= *best))) continue;
    if (failed_validation(rows, row)) continue;
    best = value;
    best_row = row;
  }
  if (!best) return "";
  const std::string size = value_text(rows.at(best_row, "bytes"));
  return fmt::format(", at best {:.7g} {}{}{}", *best, figure->unit, figure->key == "busbw_gb_s" ? " on the bus" : "",
                     size.empty() ? "" : " with " + size + " bytes");
}

void print_summary(const Source& source) {
  fmt::print("{}: {}\n", source.path.string(), counted(source.runs.size(), "run"));
  for (std::size_t i = 0; i < std::min(source.runs.size(), most_runs_shown); ++i) {
    const Run& run = source.runs[i];
    fmt::print("  {}: {}{}{}\n", run_name(run), run.ranks ? counted(*run.ranks, "rank") + ", " : "",
               counted(run.rows.size(), "row"), best_of(run.rows));
    for (const std::string& warning : run.warnings) fmt::print("    warning: {}\n", warning);
  }
  if (source.runs.size() <= most_runs_shown) return;
  const auto warned = std::count_if(source.runs.begin() + most_runs_shown, source.runs.end(),
                                    [](const Run& run) { return !run.warnings.empty(); });
  fmt::print("  and {} more, {} of them with warnings; --json writes them all\n", source.runs.size() - most_runs_shown,
             warned);
}

void import_files(const Communicator& world, const ImportArguments& arguments) {
  check_outputs({{"--json", arguments.record}}, arguments.files);
  RunsRecord record;
  record.kind = "import";
  record.machine = describe_machine(world);
  for (const std::filesystem::path& file : arguments.files) {
    Source source = read_source(file);
    if (source.runs.empty()) {
      throw InputError(
          fmt::format("{}: this record holds no run; give it to compare or report as it is", file.string()));
    }
    print_summary(source);
    if (record.runs.empty()) {
      record.runs = std::move(source.runs);
    } else {
      std::move(source.runs.begin(), source.runs.end(), std::back_inserter(record.runs));
    }
  }
  if (!arguments.record) return;
  write_record(*arguments.record, record, arguments.line);
  fmt::print("wrote {}\n", arguments.record->string());
}

}  // namespace

Command parse_import(Options& options, const Invocation& invocation) {
  ImportArguments arguments;
  arguments.line = invocation.line;
  options.operands(
      "files", 1, 0, [&](const std::string& path) { arguments.files.emplace_back(path); },
      "Output of OSU, nccl-tests or rccl-tests, or records to join");
  options.path("--json", arguments.record, "Write all runs as one record");
  options.footer("Example: exastep import slurm-1234.out --json runs.json");
  if (const auto help = options.parse(invocation.arguments)) return printing(*help);
  return {
      [arguments](MpiSession& session) { session.world().on_root([&] { import_files(session.world(), arguments); }); }};
}

}  // namespace exastep::cli
