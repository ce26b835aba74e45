#include "tools/compare/repeats.hpp"

#include <set>

namespace exastep::comparing {

void RepeatCounter::add_run(const Run* run, std::size_t first_row) {
  first_rows_[run] = first_row;
  ++runs_by_first_row_[first_row];
}

Repeats RepeatCounter::count(std::span<const RowOf> rows) const {
  std::set<const Run*> runs;
  std::set<std::size_t> sweeps;
  std::size_t started = 0;
  for (const RowOf& row : rows) {
    runs.insert(row.run);
    const std::size_t first_row = first_rows_.at(row.run);
    if (sweeps.insert(first_row).second) started += runs_by_first_row_.at(first_row);
  }
  return {runs.size(), started - runs.size()};
}

}  // namespace exastep::comparing
