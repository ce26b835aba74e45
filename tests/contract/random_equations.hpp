#pragma once

#include <fmt/ranges.h>

#include "contract/random_problem.hpp"

namespace exastep::test {

/// Draws [[field]] tables of arithmetic, roots and comparisons, whose values stay within a few units.
class EquationDrawer {
 public:
  /// The problem has its grid, its sides and its regions.
  explicit EquationDrawer(Problem& problem) : problem_(problem), dims_(problem.grid.domain.dims) {}

  /// Their expressions are nested that deep.
  void draw_fields(int depth) {
    problem_.parameters.values = {{"p", 0.375}};
    problem_.order = static_cast<int>(draw_one_in(4) ? 2 * draw(2, 4) : 2);
    problem_.time->scheme = draw_one_in(5) ? Scheme::rk4 : Scheme::forward_euler;
    for (const Index count = draw(1, 4); std::ssize(names_) < count;)
      names_.push_back(fmt::format("f{}", names_.size()));
    // A helper names only the fields before it, so there is no cycle.
    for (const std::string& name : names_) {
      FieldEquation& field = problem_.fields.emplace_back();
      field.name = name;
      field.kind = problem_.fields.size() == 1 ? static_cast<FieldKind>(draw(0, 1)) : draw_kind();
      visible_ = field.kind == FieldKind::value ? std::ssize(problem_.fields) - 1 : std::ssize(names_);
      field.initial = noise(draw(1, 1000), -1, 1);
      if (field.kind != FieldKind::data) field.law = expression(fmt::format("max(-2, min(2, {}))", term(depth)));
      if (field.kind != FieldKind::value) problem_.stored.push_back(static_cast<int>(problem_.fields.size()) - 1);
      if (const auto side = static_cast<int>(draw(0, 2 * dims_ - 1)); draw_one_in(4) && problem_.grid.cells)
        field.sides[side].emplace().value = expression_field("0.25 * x - t * y", problem_.grid.with_nodes_on(side), {});
    }
  }

  /// One field, whose rate needs that many helpers, most of them twice and far apart. They outnumber any registers.
  void draw_web(int helpers) {
    problem_.parameters.values = {{"p", 0.375}};
    problem_.time->scheme = Scheme::forward_euler;
    while (std::ssize(names_) <= helpers) names_.push_back(fmt::format("f{}", names_.size()));
    problem_.fields.resize(names_.size());
    problem_.stored = {0};
    constexpr std::array forms{"{0} * {1} + {0}",       "{2} - {0} * {1}",      "{0} * {0} - {1}",
                               "{0} * p + {2}",         "min({0}, {1}) - {2}",  "{0} <= {1} ? {2} : -{1}",
                               "{0} == {2} || {1} > 0", "ceil({0}) - abs({1})", "{0} / (2 + {1}^2)"};
    std::string sum = "0";
    for (visible_ = 1; visible_ <= helpers; ++visible_) {
      const std::array used{field(), field(), fmt::format("f0[{}, 0]", draw(-2, 2))};
      const std::string law = fmt::format(fmt::runtime(forms[draw(0, forms.size() - 1)]), used[0], used[1], used[2]);
      FieldEquation& own = problem_.fields[visible_];
      std::tie(own.name, own.kind) = std::pair(names_[visible_], FieldKind::value);
      own.law = expression(fmt::format("max(-2, min(2, {}))", law));
      sum += fmt::format(" + {} * {}", own.name, names_[helpers + 1 - visible_]);
    }
    FieldEquation& first = problem_.fields.front();
    std::tie(first.name, first.kind, first.law) = std::tuple(names_[0], FieldKind::rate, expression(sum));
    first.initial = noise(draw(1, 1000), -1, 1);
  }

 private:
  static FieldKind draw_kind() {
    return std::array{FieldKind::rate, FieldKind::update, FieldKind::value, FieldKind::data}[draw(0, 3)];
  }

  [[nodiscard]] Expression expression(const std::string& text) const {
    return equation_expression(text, dims_, {text}, problem_.parameters, names_);
  }

  [[nodiscard]] std::string field() const { return names_[draw(0, visible_ - 1)]; }
  [[nodiscard]] char axis() const { return "xyz"[draw(0, dims_ - 1)]; }

  [[nodiscard]] std::string leaf() const {
    if (draw_one_in(3)) return field();
    if (draw_one_in(3)) {
      return std::array<std::string, 9>{"p",
                                        "0.3",
                                        "t",
                                        "dt",
                                        fmt::format("{} / 64", axis()),
                                        "(x > y + 2)",
                                        "random()",
                                        "sponge(5)",
                                        dims_ == 2 ? "point(0.2, 0.7)" : "point(0.2, t, 0.7)"}[draw(0, 8)];
    }
    std::vector<Index> offset(dims_);
    const Index most = draw_one_in(8) ? 5 : 1;
    for (Index& step : offset) step = draw_one_in(2) ? draw(-most, most) : 0;
    return fmt::format("{}[{}]", field(), fmt::join(offset, ", "));
  }

  [[nodiscard]] std::string term(int depth) const {  // NOLINT(misc-no-recursion): as deep as that
    if (depth == 0) return leaf();
    constexpr std::array forms{"({0} + {1})",
                               "({0} - {1})",
                               "({0} * {1})",
                               "({0} * {2} + {1})",
                               "({1} - {0} * {2})",
                               "({0} * {2} - {1})",
                               "{0} / (1 + {1}^2)",
                               "sqrt(abs({0}))",
                               "({0} < {2} ? {1} : {2})",
                               "({0} >= 0 && {1} != {2})",
                               "(-{0} * floor({1}))",
                               "laplace({0})",
                               "d{3}({0})",
                               "d{3}x({2})",
                               "diffuse(1 + {1}^2, {4})",
                               "advect({4}, {2}, {5})"};
    const std::string first = term(depth - 1);
    const std::string second = term(static_cast<int>(draw(0, depth - 1)));
    const std::string third = leaf();
    const char along = axis();
    return "(" +
           fmt::format(fmt::runtime(forms[draw(0, forms.size() - 1)]), first, second, third, along, names_[0],
                       dims_ == 2 ? "-1" : "p, 0") +
           ")";
  }

  Problem& problem_;
  int dims_;
  std::vector<std::string> names_;
  Index visible_ = 1;
};

}  // namespace exastep::test
