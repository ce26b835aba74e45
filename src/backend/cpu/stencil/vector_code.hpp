#pragma once

#include <cstdint>
#include <set>

#include "stencil/program.hpp"

namespace exastep::cpu {

/// A stage's code for one vector of nodes, in operations that x86-64 has.
struct VectorCode {
  enum class Kind : std::uint8_t {
    row,      ///< Leaves, which lie in memory: along a row, ...
    number,   ///< ... one for the whole row, ...
    literal,  ///< ... or in the code.
    add,
    subtract,
    multiply,
    divide,
    min,  ///< The second source, unless the first is less.
    max,  ///< The second source, unless the first is greater.
    flip,
    sqrt,
    floor,
    ceil,
    fused,
    fused_minus,
    minus_fused,
    select,  ///< The third source if the first two compare so, and else the fourth.
    store,
  };

  /// As vcmpps numbers them: ordered, but that NaN differs from everything.
  enum class Comparison : std::uint8_t { equal = 0, differs = 4, less = 17, less_or_equal = 18 };

  struct Step {
    Kind kind = Kind::literal;
    std::vector<int> sources{};  ///< Earlier steps.  // NOLINT(readability-redundant-member-init): lists leave it out
    Comparison comparison{};
    int operand = 0;  ///< Of a leaf or a store, as an Assembly numbers them. Leaves of one row share the first's.
    Index shift = 0;  ///< Along the row, from that operand.
    double literal = 0;

    [[nodiscard]] bool is_leaf() const { return sources.empty(); }
    [[nodiscard]] bool is_uniform() const { return kind == Kind::number || kind == Kind::literal; }
  };

  /// Empty if the code calls a function, reads a table or rounds to half precision.
  static std::optional<VectorCode> of(const stencil::Program& program, const stencil::Code& code);

  /// The most values that differ along the row and are needed at once.
  [[nodiscard]] int most_live() const;

  std::vector<Step> steps;
  std::vector<int> uses;  ///< Of each step, by those that lead to a store.
  /// Operands that reach a buffer's nodes before any other does, as rows and slices follow one another.
  std::set<int> leading;
};

}  // namespace exastep::cpu
