#pragma once

#include "support/property.hpp"

namespace exastep::test {

template <class Items>
auto draw_from(const Items& items) {
  return items[draw(0, std::ssize(items) - 1)];
}

/// A formula in x, y and t.
inline std::string draw_expression(int depth) {  // NOLINT(misc-no-recursion): as deep as `depth`
  constexpr std::array leaves{"t", "t", "x", "y", "0.3", "2", "3", "(-1.5)"};
  constexpr std::array functions{"-",    "sin",  "cos",   "tan",   "asin",  "acos", "atan", "sinh", "cosh",
                                 "tanh", "exp",  "asinh", "acosh", "atanh", "log",  "log2", "sqrt", "log10",
                                 "abs",  "sign", "floor", "ceil",  "rint",  "erf",  "erfc", "+"};
  constexpr std::array operators{"+", "-", "*", "*", "/", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"};
  constexpr std::array of_two{"min", "max", "pow", "hypot", "atan2"};
  if (depth == 0) return draw_from(leaves);
  const Index kind = draw(0, 7);
  const std::string first = draw_expression(depth - 1);
  if (kind < 3) return fmt::format("({}({}))", draw_from(functions), first);
  const std::string second = draw_expression(static_cast<int>(draw(0, depth - 1)));
  if (kind < 6) return fmt::format("({} {} {})", first, draw_from(operators), second);
  if (kind == 6) return fmt::format("{}({}, {})", draw_from(of_two), first, second);
  return fmt::format("({} > 1 ? {} : {})", first, second, draw_expression(depth - 1));
}

}  // namespace exastep::test
