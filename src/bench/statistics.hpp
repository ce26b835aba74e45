#pragma once

#include <optional>
#include <span>
#include <utility>

namespace exastep::bench {

/// All take values in ascending order, and at least one.
double median_of(std::span<const double> sorted);

/// The least value that `percent` of them do not exceed.
double percentile_of(std::span<const double> sorted, double percent);

/// Two of the values, between which the true median lies with a chance of 95% or more, whatever their distribution.
/// Fewer than six give none.
std::optional<std::pair<double, double>> median_interval(std::span<const double> sorted);

}  // namespace exastep::bench
