// What all records share. Include it only where JSON is read or written: nlohmann's header is slow to compile.
#pragma once

#include <nlohmann/json.hpp>

#include "app/meter/energy.hpp"
#include "app/record/machine.hpp"
#include "app/record/value.hpp"

namespace exastep {

using Json = nlohmann::ordered_json;

constexpr std::string_view record_schema = "exastep.result/1";

template <class Known>
Json or_null(const std::optional<Known>& value) {
  return value ? Json(*value) : Json(nullptr);
}

/// The reverse. Throws Json::exception for a value of another type.
template <class Known>
std::optional<Known> unless_null(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<Known>());
}

Json json_of(const Value& value);
Json json_of(const Facts& facts);
/// `joules`, and the keys that start so.
Json json_of(const JobEnergy& energy);

/// The keys that every record starts with.
Json record_head(std::string_view kind, const std::vector<std::string>& command, const Machine& machine);

/// The text of a record's file. Bytes that are not UTF-8, as a file's name may hold, are replaced.
std::string text_of(const Json& record);

}  // namespace exastep
