#pragma once

#include "base/precision.hpp"
#include "equation/field.hpp"

namespace exastep {

enum class Sign { any, not_negative, positive };

/// Whether the value is finite, and has that sign.
bool obeys(double value, Sign sign);

/// "(0.5, 2)"
std::string position_text(const Grid& grid, const Point& at);

/// Refuses a value of `field` that is not finite, or has the wrong sign.
void check_at(const Grid& grid, const Field& field, double value, Sign sign, const Point& at, double time = 0);

Patch sample_checked(const Grid& grid, const Field& field, const Box& box, Sign sign, double time = 0);

/// Whether the solution can have this value, with room for the sum of its neighbours.
bool fits_field(double value, Precision precision);

/// Returns a value that `field` gives to the solution, or refuses it if it does not fit.
double checked_level(const Grid& grid, const Field& field, double value, Precision precision, const Point& at,
                     double time = 0);

/// A uniform conductivity or capacity, checked; or 1 if it varies.
double uniform_property(const Field& property);

/// A uniform field, checked; or 1 if it varies.
double uniform_value(const Field& field, Sign sign);

/// Rounds a number that was derived from `field`, and refuses the field if that overflows.
double storable(const Field& field, double value, Precision precision);

}  // namespace exastep
