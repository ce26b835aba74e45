#include "app/problem/expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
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

Patch sample_formula(const Formula& formula, const Grid& grid, const Box& box, double time) {
  if ((formula.back().variables & in_space) == 0) return Patch(box, evaluate_at(formula, {0, 0, 0, time}));
  Patch patch(box);
  if (box.empty()) return patch;
  // The interpreter is quick on long rows, so short ones are joined.
  constexpr Index joined_nodes = 64;
  const Index length = box.extent(0);
  const Index rows = box.cells() / length;
  const Index joined = std::clamp<Index>(joined_nodes / length, 1, rows);
  std::vector<double> x(joined * length);
  for (Index i = 0; i < std::ssize(x); ++i) x[i] = i < length ? grid.coordinate(0, box.lo[0] + i) : x[i - length];
  const auto sample_rows = [&](Index first) {
    const Index count = std::min(joined, rows - first);
    const Index copies = count == 1 ? 1 : length;
    std::array<double, joined_nodes> y;
    std::array<double, joined_nodes> z;
    for (Index i = 0; i < count; ++i) {
      std::fill_n(&y[i * copies], copies, grid.coordinate(1, box.lo[1] + (first + i) % box.extent(1)));
      std::fill_n(&z[i * copies], copies, grid.coordinate(2, box.lo[2] + (first + i) / box.extent(1)));
    }
    evaluate_row(formula, {x, std::span(y).first(count * copies), std::span(z).first(count * copies), {&time, 1}},
                 std::span(patch.values).subspan(first * length, count * length));
  };
  // Even a parallel region with one thread takes as long as a few nodes.
  if (joined == rows) {
    sample_rows(0);
    return patch;
  }
#pragma omp parallel for schedule(static) if (box.cells() > 4096)
  for (Index first = 0; first < rows; first += joined) sample_rows(first);
  return patch;
}

}  // namespace

Field expression_field(const std::string& text, const Grid& grid, const Place& place) {
  const Formula formula = formula_in(text, grid.domain.dims, place);
  const unsigned variables = formula.back().variables;
  if (variables == 0) return Field(evaluate_at(formula, {}), place);
  const auto sample = [=](const Box& box, double time = 0) { return sample_formula(formula, grid, box, time); };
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
