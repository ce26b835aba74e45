// JSON as Python programs write it and users edit it.
#pragma once

#include "app/record/json.hpp"
#include "tools/results/json_view.hpp"

namespace exastep::tune {

/// From the opening brace on, with Python's NaN and Infinity as null. Throws InputError for a text that is packed, has
/// no such brace, or is nested too deeply.
std::string plain_json(std::string text, const std::string& file);

/// The whole of a text from `plain_json`. Throws InputError.
Json parse_json(const std::string& text, const std::string& file);

[[noreturn]] void refuse_json(const Json::exception& failure, const std::string& file);

}  // namespace exastep::tune
