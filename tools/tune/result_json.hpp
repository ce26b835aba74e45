#pragma once

#include "app/record/json.hpp"
#include "tools/tune/result.hpp"

namespace exastep::tune {

/// As the journal keeps a result, and a worker sends it.
inline Json result_json(const Result& result) {
  return {{"verdict", name_of(result.verdict)},
          {"message", result.message},
          {"figures", result.figures},
          {"times_ms", result.times_ms}};
}

/// Throws Json::exception.
inline Result result_in(const Json& json) {
  return {verdict_named(json.at("verdict").get<std::string>()).value_or(Verdict::runtime), json.at("message"),
          json.at("figures"), json.at("times_ms")};
}

}  // namespace exastep::tune
