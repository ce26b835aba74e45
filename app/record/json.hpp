// What all records share. Include it only where JSON is read or written: nlohmann's header is slow to compile.
#pragma once

#include <nlohmann/json.hpp>

#include "app/meter/energy.hpp"
#include "app/record/machine.hpp"
#include "app/record/value.hpp"

/// Adds the named members of `object` to `json`, in order. Before 3.12, nlohmann's own macros sort the keys.
#define EXASTEP_ADD_MEMBERS(json, object, ...)                                                                   \
  [](auto& nlohmann_json_j, const auto& nlohmann_json_t) { NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__) }( \
      json, object)

/// Makes a type convertible to Json. It goes in the type's namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace): lookup by argument would not find it there
#define EXASTEP_TO_JSON(Type, ...)                                        \
  static inline void to_json(::exastep::Json& json, const Type& object) { \
    EXASTEP_ADD_MEMBERS(json, object, __VA_ARGS__);                       \
  }
// NOLINTEND(misc-use-anonymous-namespace)

/// An empty one is null.
template <class Known>
struct nlohmann::adl_serializer<std::optional<Known>> {
  template <class AnyJson>
  static void to_json(AnyJson& json, const std::optional<Known>& value) {
    json = value ? AnyJson(*value) : AnyJson();
  }

  template <class AnyJson>
  static void from_json(const AnyJson& json, std::optional<Known>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.template get<Known>());
  }
};

/// A number that is not finite is null.
template <>
struct nlohmann::adl_serializer<exastep::Value> {
  static void to_json(ordered_json& json, const exastep::Value& value);
};

/// An object.
template <>
struct nlohmann::adl_serializer<exastep::Facts> {
  static void to_json(ordered_json& json, const exastep::Facts& facts);
};

namespace exastep {

using Json = nlohmann::ordered_json;

constexpr std::string_view record_schema = "exastep.result/1";

/// `joules`, and the keys that start so.
void to_json(Json& json, const JobEnergy& energy);

/// The keys that every record starts with.
Json record_head(std::string_view kind, const std::vector<std::string>& command, const Machine& machine);

/// The text of a record's file. Bytes that are not UTF-8, as a file's name may hold, are replaced.
std::string text_of(const Json& record);

/// The same text on one line, without a line end.
std::string compact_text_of(const Json& json);

}  // namespace exastep
