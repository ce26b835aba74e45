#include "tools/bench/tables/gathered.hpp"

#include "app/record/json.hpp"

namespace exastep::bench {

Table gather_rows(const Communicator& group, const std::vector<Facts>& own) {
  Json rows = Json::array();
  for (const Facts& row : own) rows.push_back(Json(row));
  Table all;
  for (const std::string& text : group.gather_all(text_of(rows))) {
    for (const Json& row : Json::parse(text)) {
      Facts facts;
      for (const auto& [key, cell] : row.items()) {
        Value& value = facts.emplace_back(key, Value()).second;
        if (cell.is_boolean()) value = cell.get<bool>();
        if (cell.is_number_integer()) value = cell.get<std::int64_t>();
        if (cell.is_number_float()) value = cell.get<double>();
        if (cell.is_string()) value = cell.get<std::string>();
      }
      all.add(facts);
    }
  }
  return all;
}

}  // namespace exastep::bench
