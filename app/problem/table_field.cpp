#include "app/problem/table_field.hpp"

#include <cmath>

#include "app/problem/csv_series.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "mpi/digest.hpp"

namespace exastep {
namespace {

/// Of rows with the same time, the last holds from that time on.
double value_at(const Series& series, double time) {
  const auto& [times, values] = series;
  const auto after = static_cast<std::size_t>(std::upper_bound(times.begin(), times.end(), time) - times.begin());
  if (after == 0) return values.front();
  if (after == times.size()) return values.back();
  return std::lerp(values[after - 1], values[after], (time - times[after - 1]) / (times[after] - times[after - 1]));
}

std::string digest_of(const Series& series) {
  Digest digest;
  for (Index row = 0; row < std::ssize(series.times); ++row) {
    digest.add(2 * row, series.times[row]);
    digest.add(2 * row + 1, series.values[row]);
  }
  return digest.total();
}

}  // namespace

bool names_time_table(const Entry& entry) {
  const auto members = entry.members();
  return std::any_of(members.begin(), members.end(), [](const auto& member) {
    return lower_case(member.first) == "table" || lower_case(member.first) == "column";
  });
}

Field table_field(const Entry& entry, const std::filesystem::path& folder, InputFiles& inputs) {
  const Section table = entry.table({"table", "column", "time_column", "time_scale"});
  const std::filesystem::path path = folder / table.require("table", "table = \"values.csv\"").text();
  const auto name = [&](const std::string& key) {
    const auto given = table.find(key);
    return given ? std::optional(given->text()) : std::nullopt;
  };
  SeriesColumns columns{name("time_column"), name("column"), {}};
  if (const auto scale = table.find("time_scale")) columns.time_scale = scale->positive_number();
  inputs.files.push_back(path);
  Series series;
  try {
    series = read_series(path, columns);
  } catch (const InputError& error) {
    entry.refuse(error.what());
  }
  const auto sample = [series](const Box& box, double time) { return Patch(box, value_at(series, time)); };
  return {TimeDependence{sample, true, "table of digest " + digest_of(series), series.times}, entry.place()};
}

}  // namespace exastep
