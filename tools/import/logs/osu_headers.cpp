#include <algorithm>
#include <array>

#include "tools/import/logs/osu_layout.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep::logs {
namespace {

struct OsuHeading {
  std::string_view text;  ///< Without blanks, which differ between versions.
  std::string_view key;
  Cell cell = Cell::real;
};

constexpr std::array osu_headings{
    OsuHeading{"Size(B)", "bytes", Cell::size},
    OsuHeading{"Size", "bytes", Cell::size},
    OsuHeading{"Bandwidth(MB/s)", "bandwidth_mb_s"},
    OsuHeading{"Latency(us)", "latency_us"},
    OsuHeading{"AvgLatency(us)", "latency_us"},
    OsuHeading{"Bi-Bandwidth(MB/s)", "bandwidth_mb_s"},
    OsuHeading{"MB/s", "bandwidth_mb_s"},
    OsuHeading{"Messages/s", "messages_per_second"},
    OsuHeading{"MinLatency(us)", "min_latency_us"},
    OsuHeading{"MaxLatency(us)", "max_latency_us"},
    OsuHeading{"Iterations", "iterations", Cell::whole},
    OsuHeading{"Overall(us)", "overall_us"},
    OsuHeading{"Compute(us)", "compute_us"},
    OsuHeading{"Coll.Init(us)", "start_us"},
    OsuHeading{"MPI_Test(us)", "test_us"},
    OsuHeading{"MPI_Wait(us)", "wait_us"},
    OsuHeading{"PureComm.(us)", "pure_comm_us"},
    OsuHeading{"MinComm.(us)", "min_comm_us"},
    OsuHeading{"MaxComm.(us)", "max_comm_us"},
    OsuHeading{"Overlap(%)", "overlap_percent"},
    OsuHeading{"Validation", "", Cell::verdict},
    OsuHeading{"TransmitSize", "transmit_bytes", Cell::whole},
};

constexpr std::size_t most_columns = 128;

/// Removes `heading` from the start of `text`, if it is there.
bool take(std::string_view& text, std::string_view heading) {
  std::string_view rest = text;
  for (const char letter : heading) {
    rest = without_indent(rest);
    if (!rest.starts_with(letter)) return false;
    rest.remove_prefix(1);
  }
  text = rest;
  return true;
}

const OsuHeading* take_heading(std::string_view& text) {
  text = without_indent(text);
  for (const OsuHeading& heading : osu_headings) {
    if (text.starts_with(heading.text.front()) && take(text, heading.text)) return &heading;
  }
  return nullptr;
}

/// "P99 Tail Lat(us)" is a percentile of the table's first figure.
std::optional<Column> take_percentile(std::string_view& text, const std::vector<Column>& before) {
  const auto figure = std::find_if(before.begin(), before.end(), [](const Column& column) {
    return column.cell == Cell::real && !column.key.empty();
  });
  std::string_view rest = text;
  if (figure == before.end() || !take(rest, "P")) return std::nullopt;
  const std::string_view percent = leading(rest, is_digit);
  rest.remove_prefix(percent.size());
  if (percent.empty() || !(take(rest, "TailLat(us)") || take(rest, "TailBW(MB/s)"))) return std::nullopt;
  text = rest;
  return Column{std::string("p").append(percent).append("_").append(figure->key)};
}

}  // namespace

bool is_osu_header(std::string_view words) {
  const OsuHeading* first = take_heading(words);
  if (first == nullptr) return false;
  if (first->cell != Cell::size) return first->text == "AvgLatency(us)" || first->text == "Overall(us)";
  // One unknown column may stand between the size and the figure.
  const OsuHeading* second = take_heading(words);
  if (second == nullptr && !take_word(words).empty()) second = take_heading(words);
  return second != nullptr && second->cell == Cell::real;
}

OsuHeader read_osu_header(std::string_view words) {
  OsuHeader header;
  std::vector<Column>& columns = header.layout.columns;
  columns.reserve(4);
  std::size_t unknown = 0;
  std::string_view rest = words;
  while (!without_indent(rest).empty() && columns.size() + unknown < most_columns) {
    std::optional<Column> column;
    if (const OsuHeading* heading = take_heading(rest)) {
      column = Column{std::string(heading->key), heading->cell};
    } else {
      column = take_percentile(rest, columns);
    }
    if (!column) {
      rest.remove_prefix(std::min(rest.find("  "), rest.size()));
      ++unknown;
      continue;
    }
    // Two ranks that print at once can glue their headers together.
    const auto is_same = [&](const Column& other) { return other.key == column->key && other.cell == column->cell; };
    if (std::any_of(columns.begin(), columns.end(), is_same)) break;
    columns.resize(columns.size() + unknown);
    columns.push_back(std::move(*column));
    unknown = 0;
    header.text = words.substr(0, words.size() - rest.size());
  }
  header.layout.open_ended = unknown > 0;
  return header;
}

}  // namespace exastep::logs
