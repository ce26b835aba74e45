#include <fmt/format.h>

#include <cmath>

#include "analysis/closed_components.hpp"
#include "linear/jacobi/jacobi_solver.hpp"
#include "linear/cg/multigrid_solver.hpp"

namespace exastep {
namespace {

/// With nothing held and nothing leaking, a steady state exists only if as much flows out as in.
void balance_sources(Model& model, const Inspection& found, Outcome& outcome) {
  if (found.net_inflow == 0) return;
  const Grid& grid = model.problem.grid;
  const double net = found.net_inflow * grid.cell_volume() / model.unit;
  const double imbalance = std::abs(found.net_inflow) / found.gross_inflow;
  if (imbalance > most_imbalance(model)) {
    const Place* blamed = &model.problem.source.place();
    for (const Side& side : model.problem.sides) {
      if (blamed->text.empty()) blamed = &side.flux.place();
    }
    blamed->refuse(
        fmt::format("nothing is held at a value and the sources and fluxes do not balance (net inflow {:g}), so "
                    "there is no steady state; hold a side, add {:.9g} to the source, or add a [time] table",
                    net, -net / grid.volume()));
  }
  if (model.has_insulators) return;
  model.shift_source(-found.net_inflow * grid.cell_volume() / grid.volume());
  if (imbalance > model.tolerance()) {
    outcome.warnings.push_back(
        fmt::format("the sampled sources balance only to {:.1e}, so {:.3g} was added to the source", imbalance,
                    -net / grid.volume()));
  }
}

/// Multigrid's f32 would take a poorer conductor for an insulator, and the residual is too small there to tell.
void check_contrast(Model& model, Outcome& outcome) {
  constexpr double most_contrast = 1e30;
  if (!model.uses_multigrid || model.greatest_conductivity <= most_contrast * model.least_conductivity) return;
  const std::string cause = fmt::format(
      "the conductivity goes from {:g} to {:g}, and multigrid takes a contrast of at most {:g}; give an insulator 0",
      model.least_conductivity, model.greatest_conductivity, most_contrast);
  if (model.problem.method) model.problem.conductivity.place().refuse(cause);
  model.uses_multigrid = false;
  outcome.warnings.push_back("Jacobi was used, since " + cause);
}

Inspection prepare_steady(Model& model, Outcome& outcome) {
  const Inspection found = inspect(model);
  if (found.floats()) balance_sources(model, found, outcome);
  if (const double imbalance = balance_closed_parts(model); imbalance > model.tolerance()) {
    outcome.warnings.push_back(
        fmt::format("the sampled sources of a closed part balance only to {:.1e}, so the rest was taken off its source",
                    imbalance));
  }
  return found;
}

}  // namespace

std::string limit_reached_text(const Outcome& outcome, Index done, const char* unit) {
  return fmt::format(
      "no convergence in {} {}: the error may be {:.3g}, above the tolerance {:g}; raise solver.max_iterations", done,
      unit, *outcome.error_estimate, *outcome.tolerance);
}

std::string stalled_text(const Outcome& outcome, Index done, const char* unit, const std::string& remedy) {
  return fmt::format("the error's estimate stalled at {:.3g} after {} {}, above the tolerance {:g}; {}",
                     *outcome.error_estimate, done, unit, *outcome.tolerance, remedy);
}

std::string floor_remedy(Precision precision) {
  return fmt::format("this is the floor that rounding sets, so raise solver.tolerance{}",
                     precision == Precision::f64 ? "" : " or use f64");
}

void start_steady(Model& model) {
  Outcome unused;
  start_sweeps(model, prepare_steady(model, unused));
}

Outcome solve_steady(Model& model, Checkpoints& checkpoints, const ProgressReport& progress) {
  Outcome outcome;
  check_contrast(model, outcome);
  outcome.method = model.uses_multigrid ? "multigrid" : "jacobi";
  outcome.tolerance = model.tolerance();
  const Inspection found = prepare_steady(model, outcome);
  if (model.uses_multigrid) {
    iterate_multigrid(model, found, checkpoints, progress, outcome);
  } else {
    iterate_jacobi(model, found, checkpoints, progress, outcome);
  }
  if (found.floats() && std::isfinite(outcome.survey.integral)) {
    model.shift_field(-outcome.survey.integral / model.problem.grid.volume());
    outcome.survey = survey(model, outcome.survey.flux);
  }
  return outcome;
}

}  // namespace exastep
