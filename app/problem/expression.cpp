#include "app/problem/expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "equation/grid_formula.hpp"
#include "expr/interpreter.hpp"
#include "expr/parser.hpp"

namespace exastep {
namespace {

constexpr std::size_t max_length = 4000;
constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};

/// A formula would read 0 < x < 1 as (0 < x) < 1, which no user means.
bool chains_comparisons(std::string_view expression) {
  std::vector<int> comparisons{0};  // In the current operand of each open bracket.
  for (const char letter : expression) {
    if (letter == '(') comparisons.push_back(0);
    if (letter == ')' && comparisons.size() > 1) comparisons.pop_back();
    if (std::string_view("&|?:,").find(letter) != std::string_view::npos) comparisons.back() = 0;
    if ((letter == '<' || letter == '>') && ++comparisons.back() > 1) return true;
  }
  return false;
}

/// In lower case, with ^ for ** and blanks for line ends. Checkpoints hold a digest of this text, so it must stay.
std::string normalised(const std::string& text, const Place& place) {
  if (text.size() > max_length)
    place.refuse(
        fmt::format("the expression is longer than {} characters; give the values as a .npy file", max_length));
  std::string clean = lower_case(text);
  std::replace_if(
      clean.begin(), clean.end(), [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t'; }, ' ');
  for (std::size_t at = 0; (at = clean.find("**", at)) != std::string::npos;) clean.replace(at, 2, 1, '^');
  const std::string padded = fmt::format(" {} ", clean);
  for (std::size_t at = 0; (at = padded.find('=', at + 1)) != std::string::npos;) {
    if (std::string_view("<>!=").find(padded[at - 1]) == std::string_view::npos && padded[at + 1] != '=') {
      place.refuse(fmt::format("'{}' has a single '='; compare with '=='", text));
    }
  }
  if (chains_comparisons(clean)) place.refuse(fmt::format("'{}' chains comparisons; write a < x && x < b", text));
  return clean;
}

Formula formula_in(const std::string& text, int dims, const Place& place) {
  try {
    return parse_formula(normalised(text, place), dims);
  } catch (const ExpressionError& error) {
    if (error.token == ",")
      place.refuse(fmt::format("'{}' has a comma outside a function; write decimals with a point", text));
    if (error.token == "t") place.refuse("this is one number, which cannot change in time; remove t");
    const std::string allowed =
        dims == 0 ? "pi" : fmt::format("{}, t and pi", fmt::join(axis_names.begin(), axis_names.begin() + dims, ", "));
    std::string cause = error.what();
    // An unknown function comes with a remedy of its own.
    if (!cause.starts_with("there is no function"))
      cause += "; use numbers, operators, functions such as sin, " + allowed;
    place.refuse(fmt::format("cannot read '{}': {}", text, cause));
  }
}

}  // namespace

Field expression_field(const std::string& text, const Grid& grid, const Place& place) {
  const Formula formula = formula_in(text, grid.domain.dims, place);
  const unsigned variables = formula.back().variables;
  if (variables == 0) return Field(evaluate_at(formula, {}), place);
  const auto sample = [ready = std::make_shared<GridFormula>(formula, grid)](const Box& box, double time = 0) {
    return ready->sample(box, time);
  };
  if ((variables & in_time) == 0) return Field(sample, place).with(formula);
  TimeDependence dependence{sample, variables == in_time, normalised(text, place), {}};
  std::erase(dependence.definition, ' ');
  return Field(std::move(dependence), place).with(formula);
}

bool has_capital_t(const std::string& text) {
  const std::string padded = fmt::format(" {} ", text);
  const auto is_letter = [&](std::size_t at) { return std::isalpha(static_cast<unsigned char>(padded[at])) != 0; };
  for (std::size_t at = 0; (at = padded.find('T', at + 1)) != std::string::npos;) {
    if (!is_letter(at - 1) && !is_letter(at + 1)) return true;
  }
  return false;
}

double constant_expression(const std::string& text, const Place& place) {
  return evaluate_at(formula_in(text, 0, place), {});
}

}  // namespace exastep
