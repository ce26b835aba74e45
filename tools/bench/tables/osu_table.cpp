#include "tools/bench/tables/osu_table.hpp"

#include <fmt/format.h>

namespace exastep::bench {
namespace {

std::string cell_text(const Value& value) {
  if (const auto* valid = std::get_if<bool>(&value)) return *valid ? "Pass" : "Fail";
  if (const auto* whole = std::get_if<Index>(&value)) return std::to_string(*whole);
  const auto number = number_of(value);
  return number ? fmt::format("{:.2f}", *number) : "N/A";
}

std::string matrix(std::span<const Run> runs, const char* key) {
  std::string text = "#      ";
  std::size_t sizes = runs.front().rows.size();
  for (const Run& run : runs) {
    text += fmt::format("  {:>10}", cell_text(value_of(run.settings, "window_size")));
    sizes = std::min(sizes, run.rows.size());
  }
  for (std::size_t row = 0; row < sizes; ++row) {
    text += fmt::format("\n{:<7}", cell_text(runs.front().rows.at(row, "bytes")));
    for (const Run& run : runs) text += fmt::format("  {:>10}", cell_text(run.rows.at(row, key)));
  }
  return text + "\n";
}

}  // namespace

std::string title_of(const Test& test, bool on_device) {
  if (test.title.empty()) return fmt::format("# exastep {} {} v{}\n", test.library, test.name, EXASTEP_VERSION);
  return fmt::format("# OSU {} Test v7.4-exastep-{}\n", fmt::format(fmt::runtime(test.title), on_device ? "-CUDA" : ""),
                     EXASTEP_VERSION);
}

OsuTable::OsuTable(const Test& test, const OsuSettings& settings, bool has_sizes) : has_sizes_(has_sizes) {
  const auto add = [&](std::initializer_list<Column> more) { columns_.insert(columns_.end(), more); };
  const bool full = settings.prints_full;
  switch (test.shows) {
    case Shows::latency:
      add({{test.family == Family::two_sided ? "Avg Latency(us)" : "Latency (us)", "latency_us"}});
      break;
    case Shows::bandwidth:
      add({{"Bandwidth (MB/s)", "bandwidth_mb_s"}});
      if (test.family == Family::halo) add({{"Latency (us)", "latency_us"}});
      break;
    case Shows::message_rate:
      add({{"MB/s", "bandwidth_mb_s"}});
      if (settings.prints_rate) add({{"Messages/s", "messages_per_second"}});
      break;
    case Shows::collective_latency:
      add({{"Avg Latency(us)", "latency_us"}});
      if (full)
        add({{"Min Latency(us)", "min_latency_us"},
             {"Max Latency(us)", "max_latency_us"},
             {"Iterations", "iterations", 12}});
      break;
    case Shows::overlap:
      add({{"Overall(us)", "overall_us"}, {"Compute(us)", "compute_us"}});
      if (full) add({{"Coll. Init(us)", "start_us"}, {"MPI_Test(us)", "test_us"}, {"MPI_Wait(us)", "wait_us"}});
      add({{"Pure Comm.(us)", "pure_comm_us"}});
      if (full) add({{"Min Comm.(us)", "min_comm_us"}, {"Max Comm.(us)", "max_comm_us"}});
      add({{"Overlap(%)", "overlap_percent"}});
      break;
  }
  if (settings.prints_validity && has_sizes) add({{"Validation", "valid"}});
  const std::string figure = columns_.front().key;
  for (const int percent : settings.percentiles) {
    add({{fmt::format("P{} Tail {}", percent, figure == "bandwidth_mb_s" ? "BW(MB/s)" : "Lat(us)"),
          fmt::format("p{}_{}", percent, figure)}});
  }
  if (!has_sizes) {
    columns_.front().heading.insert(0, "# ");
    columns_.front().width = static_cast<int>(columns_.front().heading.size());
  }
}

std::string OsuTable::header() const {
  std::string text = has_sizes_ ? "# Size    " : "";
  for (const Column& column : columns_) text += fmt::format("{:>{}}", column.heading, column.width);
  return text + "\n";
}

std::string OsuTable::line(const Facts& row) const {
  std::string text = has_sizes_ ? fmt::format("{:<10}", cell_text(value_of(row, "bytes"))) : "";
  for (const Column& column : columns_)
    text += fmt::format(" {:>{}}", cell_text(value_of(row, column.key)), column.width - 1);
  return text + "\n";
}

std::string window_matrices(std::span<const Run> runs, bool with_rate) {
  return matrix(runs, "bandwidth_mb_s") +
         (with_rate ? "\n# Message Rate Profile\n" + matrix(runs, "messages_per_second") : "");
}

}  // namespace exastep::bench
