#pragma once

#include "equation/field.hpp"

namespace exastep {

/// The last time before `end` that rounding cannot confuse with it. Data has there what it had before a jump at `end`.
double just_before(double end, double start);

/// How fast a field changes at a node as `time` is reached, or at 0 as it is left. A jump counts as 0.
double slope_of(const Field& field, const Grid& grid, const Point& at, double time);

}  // namespace exastep
