#pragma once

#include "app/record/json.hpp"
#include "tools/tune/result.hpp"

/// Makes a type convertible to and from Json. A member that is missing throws Json::exception, which names its key.
#define EXASTEP_TO_AND_FROM_JSON(Type, ...)                                              \
  EXASTEP_TO_JSON(Type, __VA_ARGS__)                                                     \
  inline void from_json(const ::exastep::Json& nlohmann_json_j, Type& nlohmann_json_t) { \
    NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)                                 \
  }

namespace exastep::tune {

inline void to_json(Json& json, Verdict verdict) { json = name_of(verdict); }
inline void from_json(const Json& json, Verdict& verdict) { verdict = verdict_named(json.get<std::string>()); }

/// As the journal keeps a result, and a worker sends it.
EXASTEP_TO_AND_FROM_JSON(Result, verdict, message, figures, times_ms)

}  // namespace exastep::tune
