#include "app/api/description.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "equation/field.hpp"

namespace exastep {
namespace {

using nlohmann::json;

constexpr int most_key_parts = 8;

json json_of(const ProblemDescription::Value& value, const Place& place) {
  json found = std::visit([](const auto& own) { return json(own); }, value);
  if (found == "true" || found == "false") return found == "true";
  for (const json& each : found) {
    if (each.is_number() && !std::isfinite(each.get<double>()))
      place.refuse("this is not finite; give a finite number");
  }
  return found;
}

/// A table whose keys are 0, 1 and on is a list, but for those of labels and probes.
json with_lists(const json& table, bool may_be_list) {  // NOLINT(misc-no-recursion): as deep as a key
  if (!table.is_object()) return table;
  bool is_list = may_be_list && !table.empty();
  for (std::size_t i = 0; i < table.size(); ++i) is_list = is_list && table.contains(std::to_string(i));
  json found = is_list ? json::array() : json::object();
  for (const auto& [key, member] : table.items())
    (is_list ? found[std::stoul(key)] : found[key]) = with_lists(member, key != "labels" && key != "probes");
  return found;
}

}  // namespace

std::string tables_of(const ProblemDescription& problem) {
  json tables = json::object();
  for (const auto& [key, value] : problem.keys()) {
    const Place place{"problem: " + key};
    if (!problem.file().empty()) place.refuse("the problem comes from a file; set this with the solver's update");
    if (std::ranges::count(key, '.') >= most_key_parts) place.refuse("no key has so many parts");
    json* at = &tables;
    std::istringstream parts(key);
    for (std::string part; std::getline(parts, part, '.');) {
      if (!at->is_object() && !at->is_null())
        place.refuse("the start of this key has a value already; keep one of the two");
      at = &(*at)[part];
    }
    if (!at->is_null()) place.refuse("this names a table; give one of its keys, as in grid.cells");
    *at = json_of(value, place);
  }
  return with_lists(tables, false).dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace exastep
