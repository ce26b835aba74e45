#pragma once

#include "tools/tune/python/expression.hpp"

namespace exastep::tune {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// The state of one evaluation.
struct Frame {
  std::span<const Object> variables;
  Objects locals{};  ///< Those of comprehensions.
  std::int64_t items_handled = 0;
};
// NOLINTEND(readability-redundant-member-init)

using Code = std::function<Object(Frame&)>;

/// Adds the variables that the text reads to `uses`. Both it and the code throw PythonError.
Code compile_python(const std::string& text, const Scope& scope, std::set<std::size_t>& uses);

}  // namespace exastep::tune
