#pragma once

#include <set>
#include <span>

#include "tools/tune/python/functions.hpp"

namespace exastep::tune {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// The names that an expression may use.
struct Scope {
  std::vector<std::string> variables{};  ///< Their values come with each evaluation, in this order.
  std::map<std::string, Object> constants{};
};

/// The tree of a Python expression, with its names looked up. A term's index counts among its own kind.
struct BoundTree {
  SyntaxTree terms{};
  Objects constants{};
  std::vector<const Function*> functions{};
  int loops = 0;
  std::set<std::size_t> uses{};  ///< The variables that it reads.
};
// NOLINTEND(readability-redundant-member-init)

/// Both throw ExpressionError.
BoundTree parse_python(const std::string& text, const Scope& scope);
Object evaluate_python(const BoundTree& tree, std::span<const Object> variables);

}  // namespace exastep::tune
