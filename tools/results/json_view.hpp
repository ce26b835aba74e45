#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/results/runs.hpp"

namespace exastep::logs {

/// A place in a record. Records are users' files, so whatever is missing or of another type reads as nothing.
class Node {
 public:
  explicit Node(const nlohmann::ordered_json* json = nullptr) : json_(json) {}

  Node operator[](std::string_view key) const;
  /// Null for a list or an object.
  [[nodiscard]] Value value() const;
  [[nodiscard]] std::optional<double> number() const { return number_of(value()); }
  [[nodiscard]] std::optional<std::string> text() const;
  [[nodiscard]] bool is(bool truth) const { return value() == Value(truth); }
  [[nodiscard]] std::vector<Node> items() const;
  /// Those of a list's items that are text.
  [[nodiscard]] std::vector<std::string> texts() const;
  /// Those of an object's members that are neither null, a list nor an object.
  [[nodiscard]] Facts facts() const;

 private:
  const nlohmann::ordered_json* json_;
};

}  // namespace exastep::logs
