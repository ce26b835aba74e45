// NOLINTBEGIN(misc-no-recursion): the front end's limits on nesting bound it.
#include "tools/tune/python/bound_tree.hpp"

namespace exastep::tune {
namespace {

constexpr std::int64_t most_items_handled = 20 * longest_list;

bool is_comparison(Operation operation) {
  using enum Operation;
  return (operation >= less && operation <= not_equal) || operation == greater || operation == greater_or_equal ||
         operation == in || operation == not_in;
}

/// Whether the term does not start from the value of its first operand.
bool is_primary(const Term& term) {
  using enum Operation;
  return term.operands.empty() || term.operation == call || term.operation == list || term.operation == comprehension;
}

class TreeEvaluator {
 public:
  TreeEvaluator(const BoundTree& tree, std::span<const Object> variables)
      : tree_(tree), terms_(tree.terms), variables_(variables), loop_variables_(tree.loops) {}

  /// It climbs from the first operand up, so that a long sum, which nests to the left, takes no stack.
  Object value(int top) {
    int at = top;
    while (!is_primary(terms_[at])) at = terms_[at].operands[0];
    Object result;
    Object compared;  // The right side of the last comparison, which is the left side of the next in a chain.
    const Object* first = &read(at, result);
    for (; at != top; first = &result) {
      const bool in_chain = is_comparison(terms_[at].operation) && !terms_[at].is_bracketed;
      const Term& term = terms_[at = terms_[at].parent];
      if (!is_comparison(term.operation)) {
        result = applied(term, *first);
      } else if (!in_chain || truth_of(result)) {
        Object made;
        const Object& right = charged(read(term.operands[1], made));
        result = compare(term.operation, in_chain ? compared : *first, right);
        if (at != top) compared = right;
      }
    }
    return *first;
  }

 private:
  /// Restrictions run up to 500 million times, so a name or a literal is not copied. Other values go into `made`.
  const Object& read(int at, Object& made) {
    const Term& term = terms_[at];
    if (term.operation == Operation::variable) return variables_[term.index];
    if (term.operation == Operation::constant) return tree_.constants[term.index];
    if (term.operation == Operation::loop_variable) return loop_variables_[term.index];
    return made = is_primary(term) ? of_items(term) : value(at);
  }

  /// Of a list, a comprehension or a call.
  Object of_items(const Term& term) {
    Objects items;
    if (term.operation == Operation::comprehension) {
      run_clauses(term, 1, items);
    } else {
      items.reserve(term.operands.size());
      for (const int operand : term.operands) items.push_back(charged(value(operand)));
    }
    return term.operation == Operation::call ? tree_.functions[term.index]->call(items) : list_of(std::move(items));
  }

  Object applied(const Term& term, const Object& first) {
    switch (term.operation) {
      using enum Operation;
      case choose:
        return value(term.operands[truth_of(first) ? 1 : 2]);
      case both:
      case either:  // The operand that decides is the value.
        return truth_of(first) == (term.operation == either) ? first : value(term.operands[1]);
      case logical_not:
        return !truth_of(first);
      case plus:
      case negate:
      case invert:
        real_of(first);  // A list could be multiplied, but has no sign.
        return apply(term.operation == invert ? bit_xor : multiply, first,
                     std::int64_t{term.operation == plus ? 1 : -1});
      case subscript: {
        const Objects& items = items_of(first);
        const std::int64_t at = whole_of(value(term.operands[1]));
        if (at < -std::ssize(items) || at >= std::ssize(items)) throw ExpressionError("an index is out of range");
        return items[at < 0 ? at + std::ssize(items) : at];
      }
      default: {
        Object made;
        Object result = apply(term.operation, first, read(term.operands[1], made));
        charged(result);
        return result;
      }
    }
  }

  void run_clauses(const Term& comprehension, std::size_t next, Objects& items) {
    for (; next < comprehension.operands.size(); ++next) {
      const Term& clause = terms_[comprehension.operands[next]];
      if (clause.operation == Operation::loop) {
        const Object source = charged(value(clause.operands[0]));
        for (const Object& item : items_of(source)) {
          loop_variables_[clause.index] = item;
          run_clauses(comprehension, next + 1, items);
        }
        return;
      }
      if (!truth_of(value(comprehension.operands[next]))) return;
    }
    items.push_back(charged(value(comprehension.operands[0])));
  }

  /// Bounds the time and the memory of an evaluation.
  const Object& charged(const Object& object) {
    if (const auto* list = std::get_if<List>(&object)) items_handled_ += 1 + std::ssize(**list);
    if (items_handled_ > most_items_handled) throw ExpressionError("it handles over 20 million items");
    return object;  // NOLINT(bugprone-return-const-ref-from-parameter): callers copy a temporary at once
  }

  const BoundTree& tree_;
  const SyntaxTree& terms_;
  std::span<const Object> variables_;
  Objects loop_variables_;
  std::int64_t items_handled_ = 0;
};

}  // namespace

Object evaluate_python(const BoundTree& tree, std::span<const Object> variables) {
  return TreeEvaluator(tree, variables).value(static_cast<int>(tree.terms.size()) - 1);
}

}  // namespace exastep::tune
// NOLINTEND(misc-no-recursion)
