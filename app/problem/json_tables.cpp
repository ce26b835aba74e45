#include "app/problem/json_tables.hpp"

#include <nlohmann/json.hpp>

namespace exastep {
namespace {

// NOLINTBEGIN(misc-no-recursion): the depth is bounded
toml::array as_toml_list(const nlohmann::json& items) {
  toml::array list;
  for (const nlohmann::json& item : items) {
    if (item.is_object()) {
      toml::table table;
      for (const auto& [key, member] : item.items()) {
        table.insert(key, std::move(as_toml_list(nlohmann::json::array({member})).front()));
      }
      list.push_back(std::move(table));
    } else if (item.is_array()) {
      list.push_back(as_toml_list(item));
    } else if (item.is_string()) {
      list.push_back(item.get<std::string>());
    } else if (item.is_boolean()) {
      list.push_back(item.get<bool>());
    } else {
      list.push_back(item.get<double>());
    }
  }
  return list;
}
// NOLINTEND(misc-no-recursion)

}  // namespace

toml::table toml_from_json(const std::string& json) {
  return *as_toml_list(nlohmann::json::array({nlohmann::json::parse(json)})).front().as_table();
}

}  // namespace exastep
