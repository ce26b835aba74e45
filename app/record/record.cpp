#include "app/record/record.hpp"

#include "app/record/json.hpp"

namespace exastep {
namespace {

/// Sorted by name first, because an ordered object searches all its keys on each insertion.
Json object_of(const NamedValues& values) {
  const std::map<std::string, double> sorted(values.begin(), values.end());
  return Json::object_t(sorted.begin(), sorted.end());
}

Json common_keys(const char* kind, const RunFigures& run, const std::vector<std::string>& command) {
  Json json = record_head(kind, command, run.machine);
  json.update({{"backend", run.backend},
               {"transport", run.transport},
               {"ranks", run.machine.ranks},
               {"devices", run.devices},
               {"overlap", run.overlap},
               {"graphs", run.graphs},
               {"threads", run.threads},
               {"precision", run.precision},
               {"depth", run.depth},
               {"tuned", run.tuned},
               {"split", run.split},
               {"points", run.points},
               {"converged", run.converged},
               {"iterations", run.iterations},
               {"restarted_at", or_null(run.restarted_at)},
               {"seconds", run.seconds},
               {"cell_updates_per_second", or_null(run.cell_updates_per_second)}});
  json.update(json_of(run.energy));
  return json;
}

Json conduction_keys(const Conduction& found) {
  return {{"axis", found.axis},
          {"connected", found.connected},
          {"effective_conductivity", found.effective_conductivity},
          {"conducting_fraction", or_null(found.conducting_fraction)},
          {"tortuosity_factor", or_null(found.tortuosity_factor)}};
}

Json refinement_keys(const Refinement& refinement) {
  Json figures = Json::array();
  for (const RefinedFigure& figure : refinement.figures) {
    figures.push_back({{"name", figure.name},
                       {"values", figure.values},
                       {"convergence", figure.convergence},
                       {"order", or_null(figure.order)},
                       {"extrapolated", or_null(figure.extrapolated)},
                       {"error_estimate", or_null(figure.error_estimate)},
                       {"gci", or_null(figure.gci())}});
  }
  return {{"grids", refinement.grids}, {"figures", figures}};
}

}  // namespace

std::string to_json(const SolveRecord& record, const std::vector<std::string>& command) {
  Json json = common_keys("solve", record.run, command);
  json.update({{"problem", record.problem},
               {"method", record.method},
               {"cells", record.cells},
               {"fields", record.fields},
               {"taps", record.taps},
               {"warnings", record.warnings},
               {"time", or_null(record.time)},
               {"time_step", or_null(record.time_step)},
               {"probes", object_of(record.probes)},
               {"flux", object_of(record.flux)},
               {"integral", record.integral},
               {"min", record.min},
               {"max", record.max},
               {"conduction", record.conduction ? conduction_keys(*record.conduction) : Json()},
               {"refinement", record.refinement ? refinement_keys(*record.refinement) : Json()},
               {"tolerance", or_null(record.tolerance)},
               {"error_estimate", or_null(record.error_estimate)},
               {"residual", or_null(record.residual)},
               {"residuals", record.residuals.values},
               {"residual_iterations", record.residuals.iterations},
               {"preview", record.preview},
               {"y_down", record.y_down}});
  return text_of(json);
}

std::string to_json(const JacobiRecord& record, const std::vector<std::string>& command) {
  Json json = common_keys("jacobi", record.run, command);
  json.update({{"nccheck", record.norm_check_interval},
               {"verified", or_null(record.verified)},
               {"one_rank_seconds", or_null(record.one_rank_seconds)},
               {"norms", record.norms.values},
               {"norm_iterations", record.norms.iterations}});
  for (const TransportRow& row : record.transports) {
    json["transports"].push_back({{"transport", row.transport},
                                  {"obstacle", or_null(row.obstacle)},
                                  {"seconds", or_null(row.seconds)},
                                  {"wait_seconds", or_null(row.wait_seconds)},
                                  {"verified", or_null(row.verified)}});
  }
  return text_of(json);
}

}  // namespace exastep
