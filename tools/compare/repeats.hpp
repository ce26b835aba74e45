#pragma once

#include <map>

#include "tools/compare/estimate.hpp"

namespace exastep::comparing {

/// How many runs of one file measured a row, and how many ended before they did.
struct Repeats {
  std::size_t done = 0;
  std::size_t lost = 0;
};

/// Runs that start with the same row are taken for repeats of one sweep. The others were started with other bounds.
class RepeatCounter {
 public:
  /// `first_row` is the same for the same row of any run.
  void add_run(const Run* run, std::size_t first_row);

  /// `rows` are one row's repeats, from runs that were added.
  [[nodiscard]] Repeats count(std::span<const RowOf> rows) const;

 private:
  std::map<const Run*, std::size_t> first_rows_;
  std::map<std::size_t, std::size_t> runs_by_first_row_;
};

}  // namespace exastep::comparing
