#include "equation/slot_expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "expr/device_code.hpp"

namespace exastep {

SlotExpression::SlotExpression(const Field& given, const Grid& grid, double factor)
    : field(given),
      formula(given.formula() == nullptr ? parse_formula("t", 1) : *given.formula(), grid),
      factor(factor) {}

double SlotExpression::argument(double time) const {
  return field.formula() == nullptr ? field.sample(box_at({}), time).values.front() : time;
}

Patch SlotExpression::sample(const Box& box, double time) const {
  Patch patch = formula.sample(box, argument(time));
  for (double& value : patch.values) value *= factor;
  return patch;
}

std::vector<Box> SlotExpression::doubtful(const Box& box, const Interval& span, Precision precision) const {
  constexpr Index least_nodes = 4096;
  if (field.formula() == nullptr) return {box_at(box.lo)};
  const unsigned variables = formula.whole.back().variables;
  Box distinct = box;
  for (int axis = 0; axis < 3; ++axis) {
    if ((variables >> axis & 1U) == 0) distinct.hi[axis] = box.lo[axis] + 1;
  }
  Bounder bounder(formula.whole);
  std::vector<Box> found;
  for (std::vector<Box> pending{distinct}; !pending.empty();) {
    const Box part = pending.back();
    pending.pop_back();
    // A GPU's functions may round the other way.
    const double size = 2 * bounder.over(region_of(formula.grid, part, span)).value.magnitude();
    if (bounder.is_finite() && std::isfinite(rounded(size * factor, precision))) continue;
    if (part.cells() <= least_nodes) {
      found.push_back(part);
      continue;
    }
    const auto [low, high] = bisected(part);
    pending.insert(pending.end(), {high, low});
  }
  return found;
}

std::string SlotExpression::device_function() const {
  const auto& [lines, rest] = formula.parts;
  const auto has_any = [&terms = rest](auto is_such) { return std::ranges::any_of(terms, is_such, &Term::operation); };
  const bool is_costly = has_any([](Operation each) { return each >= Operation::divide; });
  // Kernels unroll dozens of nodes, and would take long to compile with as many copies of much code.
  const bool is_long = lines.size() > 24 || has_any([](Operation each) {
                         using enum Operation;
                         return each == power || each == hypot || each == atan2 || (sin <= each && each <= erfc);
                       });
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const Line& line : lines) {
    names.push_back(fmt::format("line_{}", names.size()));
    values.push_back(fmt::format("line({}, {})", line.axis, line.number));
  }
  return fmt::format(
      "__device__ {} double of_lines(double {}) {{\n"
      "  const double lines[] = {{0, {}}};\n"
      "  return {};\n}}\n"
      "template <class Read>\n"
      "__device__ __forceinline__ double expression_value(const Support& support, const Index* at, Read line) {{\n"
      "  return {} && !support.contains(at) ? support.outside : of_lines({});\n}}\n",
      is_long ? "__noinline__" : "__forceinline__", fmt::join(names, ", double "), fmt::join(names, ", "),
      device_code(rest, {{}, "lines"}), is_costly, fmt::join(values, ", "));
}

}  // namespace exastep
