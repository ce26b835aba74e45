#pragma once

#include <functional>

#include "tools/tune/python/object.hpp"

namespace exastep::tune {

struct Token {
  enum class Kind { literal, name, sign, end };

  Kind kind;
  std::string text;
  Object value{};
};

/// The last is the end. Keywords count as signs. Throws PythonError.
std::vector<Token> tokens_of(std::string_view text);

/// Whether it is a name in both Python and C++.
bool is_identifier(std::string_view text);

/// The text with each word of letters, digits and underscores replaced.
std::string replace_names(std::string_view text, const std::function<std::string(const std::string&)>& replace);

}  // namespace exastep::tune
