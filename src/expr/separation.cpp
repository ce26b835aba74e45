#include "expr/separation.hpp"

#include <bit>
#include <optional>

#include "expr/operations.hpp"

namespace exastep {
namespace {

bool is_mixed(const Term& term) { return std::popcount(term.variables & in_space) > 1; }
int axis_of(const Term& term) { return std::min(2, std::countr_zero(term.variables & in_space)); }

// NOLINTBEGIN(misc-no-recursion): as deep as a formula, whose length is limited.
/// Appends a copy of a term and all below it, and returns its place. `replaced(term)` may give a leaf in its stead.
template <class Replaced>
int append(const Formula& from, int root, Formula& to, const Replaced& replaced) {
  Term term = replaced(root).value_or(from[root]);
  for (int& operand : term.operands) operand = append(from, operand, to, replaced);
  for (const int operand : term.operands) to[operand].parent = static_cast<int>(to.size());
  term.parent = -1;
  to.push_back(std::move(term));
  return static_cast<int>(to.size()) - 1;
}

Formula tree_at(const Formula& from, int root) {
  Formula tree;
  append(from, root, tree, [](int) { return std::optional<Term>(); });
  return tree;
}

/// Rewrites a formula as a sum of products. The terms that it adds may share operands, until `tree_at` copies them.
class Separator {
 public:
  static constexpr int absent = -1;
  /// A term for each axis.
  using Parts = std::array<int, 3>;
  using Sum = std::optional<std::vector<Parts>>;

  Separator(Formula formula, const Region& region) : terms(std::move(formula)), region_(region) {}

  Sum expand(int index) {
    const Term term = terms[index];
    if (term.operation == Operation::constant && term.constant == 0) return std::vector<Parts>();
    if (!is_mixed(term)) return std::vector{alone(index)};
    const int first = term.operands.front();
    const int last = term.operands.back();
    switch (term.operation) {
      using enum Operation;
      case negate:
        return negated(expand(first));
      case add:
        return joined(expand(first), expand(last));
      case subtract:
        return joined(expand(first), negated(expand(last)));
      case both:
        return terms[first].is_condition && terms[last].is_condition ? combined(multiply, first, last) : Sum();
      case multiply:
      case divide:
        return combined(term.operation, first, last);
      case exp:
        return exponentials(first);
      case choose:
        return branches(first, term.operands[1], last);
      default:
        return {};
    }
  }

  int apply(Operation operation, const std::vector<int>& operands) {
    Term term{operation, operands};
    if (operands.size() == 1) term.function = real_operation(operation).function;
    for (const int operand : operands) term.variables |= terms[operand].variables;
    return push(std::move(term));
  }

  /// Of an operation whose identity `absent` stands for.
  int merged(Operation operation, int one, int other) {
    if (other == absent) return one;
    if (one != absent) return apply(operation, {one, other});
    if (operation == Operation::divide) return apply(operation, {or_one(one), other});
    return operation == Operation::subtract ? apply(Operation::negate, {other}) : other;
  }

  int or_one(int factor) { return factor == absent ? push({.constant = 1}) : factor; }

  Formula terms;
  bool drops_tails = false;  ///< Of exponentials. That makes them jump.
  bool has_split_exponential = false;

 private:
  static constexpr std::size_t most_products = 16;

  int push(Term term) {
    terms.push_back(std::move(term));
    return static_cast<int>(terms.size()) - 1;
  }

  [[nodiscard]] Parts alone(int index) const {
    Parts parts{absent, absent, absent};
    parts[axis_of(terms[index])] = index;
    return parts;
  }

  Parts merged(Operation operation, Parts one, const Parts& other) {
    for (int axis = 0; axis < 3; ++axis) one[axis] = merged(operation, one[axis], other[axis]);
    return one;
  }

  Sum negated(Sum sum) {
    if (!sum) return {};
    for (Parts& factors : *sum) factors[2] = apply(Operation::negate, {or_one(factors[2])});
    return sum;
  }

  static Sum joined(Sum one, const Sum& other) {
    if (!one || !other || one->size() + other->size() > most_products) return {};
    one->insert(one->end(), other->begin(), other->end());
    return one;
  }

  Sum combined(Operation operation, int first, int last) {
    const Sum one = expand(first);
    const Sum other = expand(last);
    if (!one || !other || one->size() * other->size() > most_products) return {};
    if (operation == Operation::divide && other->size() != 1) return {};
    std::vector<Parts> sum;
    for (const Parts& left : *one) {
      for (const Parts& right : *other) sum.push_back(merged(operation, left, right));
    }
    return sum;
  }

  /// Terms whose sum is this one.
  std::optional<Parts> summands(int index) {
    const Term term = terms[index];
    if (!is_mixed(term)) return alone(index);
    const int first = term.operands.front();
    const int last = term.operands.back();
    const Operation operation = term.operation;
    if (operation == Operation::add || operation == Operation::subtract) {
      const auto one = summands(first);
      const auto other = summands(last);
      return one && other ? std::optional(merged(operation, *one, *other)) : std::nullopt;
    }
    const int varying = is_mixed(terms[first]) ? first : last;
    const bool scales = (terms[first + last - varying].variables & in_space) == 0 &&
                        (operation == Operation::multiply || (operation == Operation::divide && varying == first));
    if (!scales && operation != Operation::negate) return {};
    std::optional<Parts> parts = summands(varying);
    if (!parts) return {};
    for (int& part : *parts) {
      std::vector<int> operands = term.operands;
      std::ranges::replace(operands, varying, part);
      if (part != absent) part = apply(operation, operands);
    }
    return parts;
  }

  Sum exponentials(int exponent) {
    // Three such factors cannot overflow, and one of them underflows only where their product is below 1e-149.
    constexpr double greatest_exponent = 200;
    std::optional<Parts> parts = summands(exponent);
    if (!parts) return {};
    for (int& part : *parts) {
      if (part == absent) continue;
      const Formula own = tree_at(terms, part);
      const double highest = Bounder(own).over(region_).value.hi;
      if (highest > greatest_exponent) return {};
      const int value = apply(Operation::exp, {part});
      // Processors are many times slower on denormals, so a factor is 0 from 1e-100 of its greatest value on.
      const int is_tiny = apply(Operation::less, {part, push({.constant = std::max(highest, -500.0) - 230})});
      part = drops_tails ? apply(Operation::choose, {is_tiny, push({}), value}) : value;
    }
    has_split_exponential = true;
    return std::vector{*parts};
  }

  /// A factor may be NaN where its branch is not taken, so it is replaced there, not multiplied by 0.
  Sum gated(Sum sum, int condition, bool holds) {
    if (!sum || condition == absent) return sum;
    const int zero = push({});
    for (Parts& factors : *sum) {
      for (int axis = 0; axis < 3; ++axis) {
        const bool is_uniform = (terms[condition].variables & in_space) == 0;
        if (axis != axis_of(terms[condition]) && (!is_uniform || factors[axis] == absent)) continue;
        const int own = or_one(factors[axis]);
        factors[axis] = apply(Operation::choose, {condition, holds ? own : zero, holds ? zero : own});
      }
    }
    return sum;
  }

  Sum branches(int condition, int taken, int otherwise) {
    Sum sum = expand(taken);
    const Sum rest = expand(otherwise);
    if (!is_mixed(terms[condition])) return joined(gated(sum, condition, true), gated(rest, condition, false));
    const Sum conditions = expand(condition);
    if (!rest || !rest->empty() || !conditions || conditions->size() != 1) return {};
    for (const int each : conditions->front()) sum = gated(sum, each, true);
    return sum;
  }

  Region region_;
};
// NOLINTEND(misc-no-recursion)

int root_of(const Formula& formula) { return static_cast<int>(formula.size()) - 1; }

}  // namespace

std::vector<Product> products_of(const Formula& formula, const Region& region) {
  Separator separator(formula, region);
  std::vector<Product> products;
  for (const auto& factors : separator.expand(root_of(formula)).value_or(std::vector<Separator::Parts>())) {
    Product& product = products.emplace_back();
    for (int axis = 0; axis < 3; ++axis) product[axis] = tree_at(separator.terms, separator.or_one(factors[axis]));
  }
  return products;
}

Formula quickened(const Formula& formula, const Region& region) {
  Separator separator(formula, region);
  separator.drops_tails = true;
  for (int index = 0; index <= root_of(formula); ++index) {
    if (formula[index].operation != Operation::power) continue;
    const Term& exponent = formula[formula[index].operands[1]];
    if (exponent.operation != Operation::constant ||
        std::ranges::count(std::array{2.0, 4.0, 8.0}, exponent.constant) == 0)
      continue;
    int power = formula[index].operands[0];
    for (int i = 0; i < std::ilogb(exponent.constant); ++i) power = separator.apply(Operation::square, {power});
    separator.terms[index] = separator.terms[power];
  }
  int root = root_of(formula);
  if (const auto sum = separator.expand(root); sum && !sum->empty() && separator.has_split_exponential) {
    root = Separator::absent;
    for (const auto& [x, y, z] : *sum) {
      // All of a row along x then shares one factor.
      const int product = separator.merged(Operation::multiply, x, separator.merged(Operation::multiply, y, z));
      root = separator.merged(Operation::add, root, product);
    }
  }
  return tree_at(separator.terms, root);
}

Hoisted hoisted(const Formula& formula) {
  Hoisted found;
  std::array<int, 3> counts{};
  append(formula, root_of(formula), found.rest, [&](int index) -> std::optional<Term> {
    const Term& term = formula[index];
    if (is_mixed(term)) return {};
    found.lines.push_back({axis_of(term), counts[axis_of(term)]++, tree_at(formula, index)});
    return Term{.operation = Operation::parameter,
                .index = static_cast<int>(found.lines.size()) - 1,
                .variables = term.variables};
  });
  return found;
}

}  // namespace exastep
