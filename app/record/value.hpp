#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace exastep {

/// One JSON value. The first kind is null: not measured.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

inline const Value null_value;

/// Named values, in the order in which they are written.
using Facts = std::vector<std::pair<std::string, Value>>;

/// Nothing unless it is a finite number.
std::optional<double> number_of(const Value& value);

inline Value null_if_empty(const std::string& text) { return text.empty() ? Value() : Value(text); }

template <class Known>
Value null_if_empty(const std::optional<Known>& value) {
  return value ? Value(*value) : Value();
}

/// Null if there is no such key.
const Value& value_of(const Facts& facts, std::string_view key);

/// As a person reads it: a text without quotes, and nothing for null.
std::string value_text(const Value& value);

}  // namespace exastep
