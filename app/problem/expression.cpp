#include "app/problem/expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>
#include <omp.h>

#include <cctype>
#include <cmath>
#include <memory>
#include <numbers>

#include "base/text.hpp"

namespace exastep {
namespace {

constexpr std::size_t max_length = 4000;
constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};

/// muparser reads 0 < x < 1 as (0 < x) < 1, which no user means.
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

/// Takes Python's ** and any letter case. A lone = is refused, since muparser would assign to the coordinate.
std::string normalised(const std::string& text, const Place& place) {
  if (text.size() > max_length)
    place.refuse(
        fmt::format("the expression is longer than {} characters; give the values as a .npy file", max_length));
  std::string clean = lower_case(text);
  std::replace_if(
      clean.begin(), clean.end(), [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t'; }, ' ');
  for (std::size_t at = 0; (at = clean.find("**", at)) != std::string::npos;) clean.replace(at, 2, 1, '^');
  // muparser wants a function's bracket right after its name.
  for (std::size_t at = 0; (at = clean.find(" (")) != std::string::npos;) clean.erase(at, 1);
  const std::string padded = fmt::format(" {} ", clean);
  for (std::size_t at = 0; (at = padded.find('=', at + 1)) != std::string::npos;) {
    if (std::string_view("<>!=").find(padded[at - 1]) == std::string_view::npos && padded[at + 1] != '=') {
      place.refuse(fmt::format("'{}' has a single '='; compare with '=='", text));
    }
  }
  if (chains_comparisons(clean)) place.refuse(fmt::format("'{}' chains comparisons; write a < x && x < b", text));
  return clean;
}

/// One thread's parser, which reads x, y, z and t from `at`. With no axes it has no variables.
struct Evaluator {
  std::array<double, 4> at{};
  mu::Parser parser;

  Evaluator(const std::string& expression, int dims) {
    // The optimiser regroups arithmetic and folds && on truncated integers, which changes results.
    parser.EnableOptimizer(false);
    parser.DefineConst("pi", std::numbers::pi);
    parser.DefineFun(
        "erf", +[](double value) { return std::erf(value); });
    parser.DefineFun(
        "erfc", +[](double value) { return std::erfc(value); });
    parser.DefineFun(
        "floor", +[](double value) { return std::floor(value); });
    parser.DefineFun(
        "ceil", +[](double value) { return std::ceil(value); });
    parser.DefineFun(
        "pow", +[](double base, double power) { return std::pow(base, power); });
    parser.DefineFun(
        "hypot", +[](double one, double other) { return std::hypot(one, other); });
    for (int axis = 0; axis < dims; ++axis) parser.DefineVar(axis_names[axis], &at[axis]);
    if (dims > 0) parser.DefineVar("t", &at[time_variable]);
    parser.SetExpr(expression);
  }
};

struct Reading {
  double value = 0;  ///< With all variables at 0.
  Formula formula;
};

Reading check(const std::string& text, const std::string& clean, int dims, const Place& place) {
  const std::string allowed =
      dims == 0 ? "pi" : fmt::format("{}, t and pi", fmt::join(axis_names.begin(), axis_names.begin() + dims, ", "));
  try {
    const Evaluator evaluator(clean, dims);
    const double value = evaluator.parser.Eval();
    if (evaluator.parser.GetNumResults() != 1) {
      place.refuse(fmt::format("'{}' has a comma outside a function; write decimals with a point", text));
    }
    return {value, formula_of(evaluator.parser, evaluator.at)};
  } catch (const mu::ParserError& error) {
    if (error.GetToken() == "t") place.refuse("this is one number, which cannot change in time; remove t");
    std::string cause = error.GetMsg();
    if (cause.ends_with('.')) cause.pop_back();
    place.refuse(
        fmt::format("cannot read '{}': {}; use numbers, operators, functions such as sin, {}", text, cause, allowed));
  }
}

class ExpressionSampler {
 public:
  ExpressionSampler(std::string expression, const Grid& grid) : expression_(std::move(expression)), grid_(grid) {}

  Patch operator()(const Box& box, double time = 0) {
    while (std::ssize(evaluators_) < omp_get_max_threads()) {
      evaluators_.push_back(std::make_shared<Evaluator>(expression_, grid_.domain.dims));
    }
    Patch patch(box);
#pragma omp parallel for schedule(static) if (box.cells() > 4096)
    for (Index row = 0; row < box.extent(1) * box.extent(2); ++row) {
      Evaluator& evaluator = *evaluators_[omp_get_thread_num()];
      evaluator.at[time_variable] = time;
      evaluator.at[1] = grid_.coordinate(1, box.lo[1] + row % box.extent(1));
      evaluator.at[2] = grid_.coordinate(2, box.lo[2] + row / box.extent(1));
      for (Index x = 0; x < box.extent(0); ++x) {
        evaluator.at[0] = grid_.coordinate(0, box.lo[0] + x);
        patch.values[row * box.extent(0) + x] = evaluator.parser.Eval();
      }
    }
    return patch;
  }

 private:
  std::string expression_;
  Grid grid_;
  std::vector<std::shared_ptr<Evaluator>> evaluators_;
};

}  // namespace

Field expression_field(const std::string& text, const Grid& grid, const Place& place) {
  const std::string clean = normalised(text, place);
  const Reading reading = check(text, clean, grid.domain.dims, place);
  const unsigned variables = reading.formula.back().variables;
  if (variables == 0) return Field(reading.value, place);
  if ((variables & in_time) == 0) return Field(ExpressionSampler(clean, grid), place).with(reading.formula);
  TimeDependence course{ExpressionSampler(clean, grid), variables == in_time, clean, {}};
  std::erase(course.definition, ' ');
  if (course.uniform) {
    course.sample = [evaluator = std::make_shared<Evaluator>(clean, grid.domain.dims)](const Box& box, double time) {
      evaluator->at[time_variable] = time;
      return Patch(box, evaluator->parser.Eval());
    };
  }
  return Field(std::move(course), place).with(reading.formula);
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
  return check(text, normalised(text, place), 0, place).value;
}

}  // namespace exastep
