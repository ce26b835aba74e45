#include "tools/results/json_view.hpp"

#include "app/record/json.hpp"

namespace exastep {

const Json& JsonView::json() const {
  static const Json missing;
  return json_ == nullptr ? missing : *json_;
}

JsonView JsonView::operator[](std::string_view key) const {
  const auto found = json().find(key);
  return JsonView(found == json().end() ? nullptr : &*found);
}

Value JsonView::value() const {
  const Json& given = json();
  if (given.is_string()) return given.get<std::string>();
  if (given.is_boolean()) return given.get<bool>();
  const bool is_too_large = given.is_number_unsigned() && given.get<std::uint64_t>() > INT64_MAX;
  if (given.is_number_integer() && !is_too_large) return given.get<std::int64_t>();
  return given.is_number() ? Value(given.get<double>()) : Value();
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> views;
  if (!json().is_array()) return views;
  for (const Json& item : json()) views.emplace_back(&item);
  return views;
}

std::vector<std::pair<std::string, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string, JsonView>> views;
  if (!json().is_object()) return views;
  for (const auto& [key, member] : json().get_ref<const Json::object_t&>()) views.emplace_back(key, &member);
  return views;
}

std::vector<std::string> JsonView::texts() const {
  std::vector<std::string> found;
  for (const JsonView& item : items()) {
    if (auto text = item.text()) found.push_back(std::move(*text));
  }
  return found;
}

Facts JsonView::facts(bool with_nulls) const {
  Facts found;
  if (!json().is_object()) return found;
  for (const auto& [key, member] : json().get_ref<const Json::object_t&>()) {
    if (member.is_primitive() && (with_nulls || !member.is_null())) found.emplace_back(key, JsonView(&member).value());
  }
  return found;
}

}  // namespace exastep
