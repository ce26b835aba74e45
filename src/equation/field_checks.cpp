#include "equation/field_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace exastep {
namespace {

/// A sum of this many values of the field must fit its precision.
constexpr double neighbours_summed = 8;

[[noreturn]] void refuse_value(const Field& field, double value, Sign sign, const std::string& where) {
  const std::string shown = std::isnan(value) ? "NaN" : fmt::format("{:g}", value);
  const char* rule = sign == Sign::positive ? "above 0" : "0 or more, not negative";
  field.place().refuse(
      fmt::format("this is {}{}; it must be {}", shown, where, std::isfinite(value) ? rule : "a finite number"));
}

}  // namespace

bool obeys(double value, Sign sign) {
  return std::isfinite(value) && (sign == Sign::any || value > 0 || (sign == Sign::not_negative && value == 0));
}

std::string position_text(const Grid& grid, const Point& at) {
  const Coordinates place{grid.coordinate(0, at[0]), grid.coordinate(1, at[1]), grid.coordinate(2, at[2])};
  return fmt::format("({:g})", fmt::join(place.begin(), place.begin() + grid.domain.dims, ", "));
}

void check_at(const Grid& grid, const Field& field, double value, Sign sign, const Point& at, double time) {
  if (obeys(value, sign)) return;
  std::string where = field.constant() ? "" : " at " + position_text(grid, at);
  if (field.changes()) where += fmt::format(" and t = {:g}", time);
  refuse_value(field, value, sign, where);
}

Patch sample_checked(const Grid& grid, const Field& field, const Box& box, Sign sign, double time) {
  Patch patch = field.sample(box, time);
  if (!std::all_of(patch.values.begin(), patch.values.end(), [&](double value) { return obeys(value, sign); })) {
    for_each_node(box, [&](const Point& at) { check_at(grid, field, patch[at], sign, at, time); });
  }
  return patch;
}

bool fits_field(double value, Precision precision) {
  return std::isfinite(rounded(value, precision) + rounded(neighbours_summed * value, arithmetic_of(precision)));
}

double checked_level(const Grid& grid, const Field& field, double value, Precision precision, const Point& at,
                     double time) {
  check_at(grid, field, value, Sign::any, at, time);
  static_cast<void>(storable(field, value, precision));
  static_cast<void>(storable(field, neighbours_summed * value, arithmetic_of(precision)));
  return value;
}

double uniform_property(const Field& property) { return uniform_value(property, Sign::positive); }

double uniform_value(const Field& field, Sign sign) {
  const double value = field.constant().value_or(1);
  if (!obeys(value, sign)) refuse_value(field, value, sign, "");
  return value;
}

double storable(const Field& field, double value, Precision precision) {
  const double stored = rounded(value, precision);
  if (!std::isfinite(stored)) {
    field.place().refuse(fmt::format("its size is beyond the range of {}; choose other units{}", name_of(precision),
                                     precision == Precision::f64 ? "" : " or f64"));
  }
  return stored;
}

}  // namespace exastep
