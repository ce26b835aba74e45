#include "tools/compare/records.hpp"

#include "app/record/json.hpp"
#include "tools/compare/compare.hpp"
#include "tools/import/json_source.hpp"

namespace exastep {
namespace {

Json object_of(const Facts& facts) {
  Json object = Json::object();
  for (const auto& [key, value] : facts) {
    Json& place = object[key];
    std::visit(
        [&]<class Held>(const Held& held) {
          if constexpr (!std::is_same_v<Held, std::monostate>) place = held;
        },
        value);
  }
  return object;
}

Json row_of(const Change& change) {
  Json row = object_of(change.row);
  row["figure"] = change.figure ? Json(change.figure->key) : Json();
  for (const auto& [side, estimate] : {std::pair{"base", change.base}, std::pair{"new", change.now}}) {
    const std::string name = side;
    row[name] = estimate ? Json(estimate->value) : Json();
    row[name + "_low"] = estimate ? Json(estimate->low) : Json();
    row[name + "_high"] = estimate ? Json(estimate->high) : Json();
  }
  row["change_percent"] = or_null(change.percent());
  row["verdict"] = name_of(change.verdict);
  return row;
}

}  // namespace

std::optional<Run> comparing::solver_run(const Source& source) {
  const Json& record = *source.rest;
  const auto value = [&](const char* key) { return record.contains(key) ? logs::value_from(record[key]) : Value(); };
  const std::string kind = value_text(value("kind"));
  if (kind != "solve" && kind != "jacobi") return std::nullopt;

  Run run;
  run.test = kind;
  run.library = "exastep";
  if (const Value ranks = value("ranks"); std::holds_alternative<std::int64_t>(ranks))
    run.ranks = std::get<std::int64_t>(ranks);
  if (record.contains("points")) run.settings.emplace_back("points", record["points"].dump());
  for (const char* key : {"precision", "problem", "backend", "transport", "threads", "devices", "depth", "nccheck"}) {
    run.settings.emplace_back(key, value(key));
  }
  // A solve is judged by its time to the answer, since a better method does fewer and slower updates. The benchmark,
  // whose number of sweeps is the user's choice, and the rest of a restarted solve are judged by their rate.
  Facts row{{"valid", kind == "solve" ? value("converged") : value("verified")}};
  const bool is_whole_solve = kind == "solve" && value("restarted_at") == Value();
  if (is_whole_solve) row.emplace_back("seconds", value("seconds"));
  row.emplace_back("cell_updates_per_second", value("cell_updates_per_second"));
  run.rows.add(row);
  return run;
}

std::string to_json(const Comparison& comparison, const Machine& machine, const std::vector<std::string>& command) {
  Json record = record_head("compare", command, machine);
  record["base"] = comparison.base.string();
  record["new"] = comparison.now.string();
  record["tolerance"] = comparison.rules.tolerance;
  record["allow_missing"] = comparison.rules.allow_missing;
  record["regressed"] = comparison.regressed();
  Json& tests = record["tests"] = Json::array();
  for (const TestComparison& test : comparison.tests) {
    Json& entry = tests.emplace_back(Json::object());
    entry["test"] = or_null(test.test);
    entry["library"] = test.library;
    entry["settings"] = object_of(test.settings);
    entry["base_runs"] = test.base_runs;
    entry["new_runs"] = test.new_runs;
    entry["notes"] = test.notes;
    Json& rows = entry["rows"] = Json::array();
    for (const Change& change : test.changes) rows.push_back(row_of(change));
  }
  return text_of(record);
}

}  // namespace exastep
