// Each term is worked out for a batch of nodes at once, so the cost of interpreting is shared and the loops vectorise.
#include "expr/interpreter.hpp"

#include <algorithm>

#include "expr/operations.hpp"

namespace exastep {
namespace {

/// Few enough that the terms of a long formula stay in the first cache.
constexpr int batch_size = 64;

// NOLINTBEGIN(misc-no-recursion): once for each ?: within a branch, in small frames.
struct BatchEvaluator {
  const Formula& formula;
  Operation leaf;                          ///< That of the terms whose values are given.
  std::span<const double* const> leaves;   ///< Those values, by the terms' indices.
  unsigned varying;                        ///< A bit for each variable that changes along the row.
  std::array<double, batch_size>* values;  ///< Of each term.
  std::size_t first_node = 0;              ///< Of the batch, in the row.

  /// The terms after `before` up to `last`, for the batch's nodes from `begin` to before `end`.
  void evaluate(int before, int last, int begin, int end) const {
    for (int i = before + 1; i <= last; ++i) {
      const Term& term = formula[i];
      double* into = &values[i][begin];
      const int distinct = (term.variables & varying) != 0 ? end - begin : 1;
      if (term.operation == leaf) {
        std::copy_n(&leaves[term.index][(term.variables & varying) != 0 ? first_node + begin : 0], distinct, into);
      } else if (term.operands.empty()) {
        *into = term.constant;
      } else if (term.operation != Operation::choose) {
        real_operation(term.operation)
            .on_rows(&values[term.operands.front()][begin], &values[term.operands.back()][begin], into, distinct);
      }
      std::fill(into + distinct, into + (end - begin), *into);
      if (term.parent < 0 || formula[term.parent].operation != Operation::choose) continue;
      if (formula[term.parent].operands[0] != i) continue;
      take_branches(term.parent, begin, end);
      i = term.parent - 1;
    }
  }

  /// Evaluates a branch for each run of nodes that agree on the condition. A branch's terms follow one another.
  void take_branches(int choice, int begin, int end) const {
    const std::vector<int>& parts = formula[choice].operands;
    const auto& condition = values[parts[0]];
    for (int next = begin; begin < end; begin = next) {
      const bool holds = condition[begin] != 0;
      while (next < end && (condition[next] != 0) == holds) ++next;
      const int taken = holds ? 1 : 2;
      evaluate(parts[taken - 1], parts[taken], begin, next);
      std::copy_n(&values[parts[taken]][begin], next - begin, &values[choice][begin]);
    }
  }
};
// NOLINTEND(misc-no-recursion)

void evaluate_batches(const Formula& formula, Operation leaf, std::span<const double* const> leaves, unsigned varying,
                      std::span<double> values) {
  thread_local std::vector<std::array<double, batch_size>> batches;
  if (batches.size() < formula.size()) batches.resize(formula.size());
  BatchEvaluator batch{formula, leaf, leaves, varying, batches.data()};
  const int root = static_cast<int>(formula.size()) - 1;
  for (; batch.first_node < values.size(); batch.first_node += batch_size) {
    const int count = static_cast<int>(std::min<std::size_t>(batch_size, values.size() - batch.first_node));
    batch.evaluate(-1, root, 0, count);
    std::copy_n(batch.values[root].begin(), count, &values[batch.first_node]);
  }
}

}  // namespace

void evaluate_row(const Formula& formula, const RowVariables& variables, std::span<double> values) {
  std::array<const double*, time_variable + 1> leaves{};
  unsigned varying = 0;
  for (int i = 0; i <= time_variable; ++i) {
    leaves[i] = variables[i].data();
    varying |= variables[i].size() > 1 ? 1U << i : 0;
  }
  evaluate_batches(formula, Operation::variable, leaves, varying, values);
}

void evaluate_rest(const Formula& rest, std::span<const double* const> lines, int axis, std::span<double> values) {
  evaluate_batches(rest, Operation::parameter, lines, 1U << axis, values);
}

}  // namespace exastep
