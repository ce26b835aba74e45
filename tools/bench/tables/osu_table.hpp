#pragma once

#include "tools/bench/catalogue.hpp"

namespace exastep::bench {

/// The first line of a test's output.
std::string title_of(const Test& test, bool on_device);

/// OSU 7.4's columns for a test, which show keys of the record's rows.
class OsuTable {
 public:
  OsuTable(const Test& test, const OsuSettings& settings, bool has_sizes);

  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string line(const Facts& row) const;

 private:
  struct Column {
    std::string heading;
    std::string key;
    int width = 20;
  };

  bool has_sizes_;
  std::vector<Column> columns_;
};

/// The two tables of `mbw_mr -V`, from one run for each window size.
std::string window_matrices(std::span<const Run> runs, bool with_rate);

}  // namespace exastep::bench
