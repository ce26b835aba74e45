#pragma once

#include <span>

#include "tools/compare/compare.hpp"

namespace exastep::comparing {

struct RowOf {
  const Run* run = nullptr;
  std::size_t row = 0;

  [[nodiscard]] const Value& at(std::string_view key) const { return run->rows.at(row, key); }
};

/// From the repeats of one row. Nothing if none has the figure.
std::optional<Estimate> estimate(std::span<const RowOf> repeats, std::string_view key, bool use_median);

/// Whether every repeat has a median of the figure. A median is never set against a mean.
bool has_median(std::span<const RowOf> repeats, std::string_view key);

}  // namespace exastep::comparing
