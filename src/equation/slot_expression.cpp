#include "equation/slot_expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "expr/bounds.hpp"
#include "expr/device_code.hpp"
#include "expr/interpreter.hpp"

namespace exastep {
namespace {

bool rounds_alike(const Term& term) {
  using enum Operation;
  constexpr std::array exact{constant, variable, parameter, choose, negate,        add,   subtract,  multiply,
                             divide,   both,     either,    less,   less_or_equal, equal, not_equal, min,
                             max,      abs,      floor,     ceil,   rint,          sign};
  return std::ranges::find(exact, term.operation) != exact.end();
}

}  // namespace

std::vector<double> SlotExpression::coordinates(int axis, const Box& box) const {
  std::vector<double> values;
  for (Index at = box.lo[axis]; at < box.hi[axis]; ++at)
    values.push_back(
        grid.coordinate(axis, at - (grid.domain.periodic[axis] ? round_down(at, grid.domain.points[axis]) : 0)));
  return values;
}

Patch SlotExpression::sample(const Box& box, double time) const {
  const std::array along{coordinates(0, box), coordinates(1, box), coordinates(2, box)};
  Patch patch(box);
  for_each_row(box, [&](const Point& at) {
    const auto own = [&](int axis) { return std::span(along[axis]).subspan(at[axis] - box.lo[axis], 1); };
    evaluate_row(formula, {along[0], own(1), own(2), {&time, 1}}, {&patch[at], along[0].size()});
  });
  for (double& value : patch.values) value *= factor;
  return patch;
}

std::string SlotExpression::device_function() const {
  return fmt::format(
      "__device__ __forceinline__ double expression_value(double x, double y, double z, const double* parameters) {{\n"
      "  return ({}) * {:a};\n}}\n",
      device_code(formula, {{"x", "y", "z"}, "parameters"}), factor);
}

bool suits_kernels(const Field& field, const Grid& grid, double end, double factor, Precision precision) {
  const Formula* formula = field.formula();
  if (formula == nullptr || !std::ranges::all_of(*formula, rounds_alike)) return false;
  Region region;
  for (int axis = 0; axis < 3; ++axis)
    region[axis] = hull(grid.coordinate(axis, 0), grid.coordinate(axis, grid.domain.points[axis] - 1));
  region[time_variable] = hull(0.0, end);
  const auto size = [](const Interval& value) { return std::abs(value.lo) + std::abs(value.hi); };
  Bounder bounder(*formula);
  if (!std::isfinite(rounded(size(bounder.over(region).value) * factor, precision))) return false;
  // A NaN comes only from an infinite term, or from a divisor of 0.
  for (int term = 0; term < std::ssize(*formula); ++term) {
    const Term& own = (*formula)[term];
    if (own.operation == Operation::divide && bounder.of(own.operands[1]).value.contains(0)) return false;
    if (!std::isfinite(size(bounder.of(term).value))) return false;
  }
  return true;
}

}  // namespace exastep
