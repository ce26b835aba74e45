#include "tools/compare/records.hpp"

#include "app/record/json.hpp"
#include "tools/compare/compare.hpp"

namespace exastep {

std::optional<Run> comparing::solver_run(const Source& source) {
  const JsonView record = source.record();
  const std::string kind = source.kind();
  if (kind != "solve" && kind != "effective" && kind != "jacobi") return std::nullopt;

  Run run{kind, "exastep", record["ranks"].whole(), {}, {}, {}};
  if (record.json().contains("points")) run.settings.emplace_back("points", record["points"].json().dump());
  for (const char* key : {"precision", "problem", "backend", "transport", "threads", "devices", "depth", "nccheck"}) {
    run.settings.emplace_back(key, record[key].value());
  }
  if (kind == "effective") {
    std::string solves;
    for (const auto& [axis, figures] : record["axes"].members())
      solves += axis + (figures["electrode_tortuosity_factor"].number() ? "e" : "");
    run.settings.insert(run.settings.end(),
                        {{"image", record["image"].value()}, {"sides", record["sides"].value()}, {"axes", solves}});
  }

  // A solve is judged by its time to the answer, since a better method does fewer and slower updates. The benchmark,
  // whose number of sweeps is the user's choice, and the rest of a restarted solve are judged by their rate.
  Facts row{{"valid", record[kind == "jacobi" ? "verified" : "converged"].value()}};
  const bool is_whole_solve = kind != "jacobi" && record["restarted_at"].value() == Value();
  if (is_whole_solve) row.emplace_back("seconds", record["seconds"].value());
  row.emplace_back("cell_updates_per_second", record["cell_updates_per_second"].value());
  run.rows.add(row);
  return run;
}

static void to_json(Json& row, const Change& change) {  // NOLINT(misc-use-anonymous-namespace): found by ADL
  row = change.row;
  row["figure"] = change.figure ? Json(change.figure->key) : Json();
  for (const auto& [side, estimate] : {std::pair{"base", change.base}, std::pair{"new", change.now}}) {
    const std::string name = side;
    row[name] = estimate ? Json(estimate->value) : Json();
    row[name + "_low"] = estimate ? Json(estimate->low) : Json();
    row[name + "_high"] = estimate ? Json(estimate->high) : Json();
  }
  row["change_percent"] = change.percent();
  row["verdict"] = name_of(change.verdict);
}

EXASTEP_TO_JSON(TestComparison, test, library, settings, base_runs, new_runs, notes, rows)

std::string to_json(const Comparison& comparison, const Machine& machine, const std::vector<std::string>& command) {
  Json record = record_head("compare", command, machine);
  record["base"] = comparison.base.string();
  record["new"] = comparison.now.string();
  EXASTEP_ADD_MEMBERS(record, comparison.rules, tolerance, allow_missing);
  record["regressed"] = comparison.regressed();
  record["tests"] = comparison.tests;
  return text_of(record);
}

}  // namespace exastep
