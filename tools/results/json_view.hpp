#pragma once

#include <nlohmann/json_fwd.hpp>

#include "app/record/value.hpp"

namespace exastep {

/// A place in a user's JSON file. Whatever is missing or of another type reads as nothing, where nlohmann's `value()`
/// would throw. It also spares its users nlohmann's header. The document must outlive it.
class JsonView {
 public:
  explicit JsonView(const nlohmann::ordered_json* json = nullptr) : json_(json) {}

  JsonView operator[](std::string_view key) const;
  /// Null if it is missing.
  [[nodiscard]] const nlohmann::ordered_json& json() const;
  /// Null for a list or an object.
  [[nodiscard]] Value value() const;
  [[nodiscard]] std::optional<double> number() const { return number_of(value()); }
  [[nodiscard]] std::optional<std::int64_t> whole() const { return as<std::int64_t>(); }
  [[nodiscard]] std::optional<std::string> text() const { return as<std::string>(); }
  [[nodiscard]] bool is(bool truth) const { return as<bool>() == truth; }
  [[nodiscard]] std::vector<JsonView> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, JsonView>> members() const;
  /// Those of a list's items that are text.
  [[nodiscard]] std::vector<std::string> texts() const;
  /// Those of an object's members that are neither a list nor an object, nor null unless `with_nulls`.
  [[nodiscard]] Facts facts(bool with_nulls = false) const;

 private:
  template <class Kind>
  [[nodiscard]] std::optional<Kind> as() const {
    Value held = value();
    return std::holds_alternative<Kind>(held) ? std::optional(std::get<Kind>(std::move(held))) : std::nullopt;
  }

  const nlohmann::ordered_json* json_;
};

}  // namespace exastep
