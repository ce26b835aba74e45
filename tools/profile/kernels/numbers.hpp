// ncu writes numbers in its user's locale, and scales their units unless it is told not to.
#pragma once

#include <optional>
#include <string_view>

namespace exastep::profile::ncu {

/// The point or the comma, if this number can only be read with that as its decimal mark. "1,234" could be either.
std::optional<char> decimal_mark_of(std::string_view number);

/// `unknown` for ncu's words for a missing value, and nothing if it is no number at all. If no number of a table shows
/// its decimal mark, all marks group digits: ncu never writes three decimals.
std::optional<double> read_number(std::string_view number, std::optional<char> decimal_mark);

/// The factor to bytes, cycles and nanoseconds. Nothing for a unit of time that is not known, if `is_time`.
std::optional<double> scale_of(std::string_view unit, bool is_time);

}  // namespace exastep::profile::ncu
