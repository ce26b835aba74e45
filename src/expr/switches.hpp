#pragma once

#include "expr/bounds.hpp"

namespace exastep {

/// Times that differ by less than this share of their size are one time, which rounding has blurred.
constexpr double time_blur = 0x1p-46;

/// The times, from 0 to `end`, at which a formula jumps or has a kink at all places at once. Each is the first at which
/// the new piece holds. The list stops short where the bounds cannot tell, as beside two curves that touch.
std::vector<double> switching_times(const Formula& formula, double end, double start = 0);

}  // namespace exastep
