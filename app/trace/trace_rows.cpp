#include "app/trace/trace_rows.hpp"

#include <fmt/format.h>

#include <limits>

namespace exastep::profile::trace {
namespace {

constexpr int on_host = std::numeric_limits<int>::max();
/// Bounds the search. A GPU runs at most this many kernels at once.
constexpr std::size_t most_rows_of_a_track = 128;

}  // namespace

std::size_t Rows::row_of(const Event& event) {
  Holds holds = event.kind == Kind::range || event.kind == Kind::phase ? Holds::ranges : Holds::calls;
  if (event.on_gpu()) holds = Holds::work;
  std::vector<Row>& rows = tracks_[{event.on_gpu() ? event.device : on_host, event.lane, holds}];
  for (Row& row : rows) {
    std::vector<std::int64_t>& open = row.open_until;
    while (!open.empty() && open.back() <= event.start) open.pop_back();
    if (open.empty() || (holds != Holds::work && event.end <= open.back())) {
      open.push_back(event.end);
      return row.number;
    }
  }
  if (rows.size() < most_rows_of_a_track) rows.push_back({count_++, {event.end}});
  return rows.back().number;
}

std::vector<std::pair<std::size_t, std::string>> Rows::titles() const {
  std::vector<std::pair<std::size_t, std::string>> titles;
  for (const auto& [place, rows] : tracks_) {
    const auto [device, lane, holds] = place;
    const std::string title = holds == Holds::work
                                  ? fmt::format("GPU {} stream {}", device, lane)
                                  : fmt::format("thread {} {}", lane, holds == Holds::ranges ? "ranges" : "CUDA calls");
    for (const Row& row : rows) titles.emplace_back(row.number, title);
  }
  return titles;
}

}  // namespace exastep::profile::trace
