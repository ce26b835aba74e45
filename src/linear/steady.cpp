#include "linear/steady.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/closed_components.hpp"
#include "linear/cg/multigrid_solver.hpp"
#include "linear/direct/choice.hpp"
#include "linear/direct/direct_solver.hpp"
#include "linear/jacobi/jacobi_solver.hpp"

namespace exastep {
namespace {

/// With no Dirichlet node and no sink, a steady state exists only if as much flows out as in.
void balance_sources(Model& model, const SystemProperties& found, Outcome& outcome) {
  if (found.net_source == 0) return;
  const Grid& grid = model.problem.grid;
  const double net = found.net_source * grid.cell_volume() / model.unit;
  const double imbalance = std::abs(found.net_source) / found.gross_source;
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
  if (model.has_insulators()) return;
  model.shift_source(-found.net_source * grid.cell_volume() / grid.volume());
  if (imbalance > model.tolerance()) {
    outcome.warnings.push_back(
        fmt::format("the sampled sources balance only to {:.1e}, so {:.3g} was added to the source", imbalance,
                    -net / grid.volume()));
  }
}

/// Returns a warning if the model must change to Jacobi.
std::optional<std::string> check_contrast(Model& model) {
  if (!model.uses_multigrid || model.problem.method == Method::direct ||
      model.conductivity().greatest <= most_multigrid_contrast * model.conductivity().least_positive)
    return std::nullopt;
  const std::string cause = fmt::format(
      "the conductivity goes from {:g} to {:g}, and multigrid takes a contrast of at most {:g}; give an insulator 0",
      model.conductivity().least_positive, model.conductivity().greatest, most_multigrid_contrast);
  if (model.problem.method || model.equation.signature.on_faces) model.problem.conductivity.place().refuse(cause);
  model.uses_multigrid = false;
  return "Jacobi was used, since " + cause;
}

void take_off_mean(Model& model, FieldStatistics& found) {
  const double mean = found.integral / model.problem.grid.volume();
  model.shift_field(-mean);
  if (model.field.stored_precision() != Precision::f64) {
    found = statistics_of(model, found.flux);
    return;
  }
  // The extremes are rounded as the field is, and what that leaves of the integral is below the figures' digits.
  std::tie(found.min, found.max, found.integral) = std::tuple(found.min - mean, found.max - mean, 0);
  model.field.wait_for_devices();
}

SystemProperties prepare_steady(Model& model, Outcome& outcome) {
  const SystemProperties found = properties_of(model);
  if (found.is_singular()) balance_sources(model, found, outcome);
  if (const double imbalance = balance_closed_components(model); imbalance > model.tolerance()) {
    outcome.warnings.push_back(
        fmt::format("the sampled sources of a closed part balance only to {:.1e}, so the rest was taken off its source",
                    imbalance));
  }
  return found;
}

}  // namespace

std::unique_ptr<LinearSolver> make_linear_solver(Model& model, Checkpointer& checkpointer,
                                                 const ProgressReport& progress) {
  if (!model.uses_multigrid) return std::make_unique<JacobiSolver>(model, checkpointer, progress);
  if (auto separation = direct::choose_separation(model))
    return std::make_unique<DirectSolver>(model, std::move(*separation), checkpointer, progress);
  return std::make_unique<MultigridSolver>(model, checkpointer, progress);
}

void start_steady(Model& model) {
  Outcome unused;
  start_sweeps(model, prepare_steady(model, unused));
}

Outcome SteadySolver::begin() {
  Outcome outcome;
  outcome.tolerance = model_.tolerance();
  if (!conductances_) {
    const bool used_multigrid = std::exchange(model_.uses_multigrid, prefers_multigrid_);
    warning_ = check_contrast(model_);
    const Conductances found = conductances_of(model_);
    if (solver_ && used_multigrid && model_.uses_multigrid) model_.start();
    if (solver_ && (used_multigrid != model_.uses_multigrid || !solver_->renew(found))) solver_.reset();
    conductances_ = found;
  }
  if (!solver_) solver_ = make_linear_solver(model_, checkpointer_, progress_);
  outcome.method = solver_->method();
  if (warning_) outcome.warnings.push_back(*warning_);
  return outcome;
}

bool SteadySolver::needs_no_guess() {
  begin();
  const auto* direct = dynamic_cast<DirectSolver*>(solver_.get());
  return direct != nullptr && direct->needs_no_guess();
}

bool SteadySolver::solve_afresh(const direct::FreshSolve& arrays, Outcome& outcome) {
  outcome = begin();
  model_.field.group().agree([&] {
    for (BlockOperator& op : model_.operators) op.start();
  });
  return dynamic_cast<DirectSolver&>(*solver_).solve_afresh(arrays, *conductances_, outcome);
}

bool SteadySolver::may_shift_source() {
  begin();
  return model_.has_insulators() || !conductances_->drains;
}

Outcome SteadySolver::solve() {
  Outcome outcome = begin();
  const SystemProperties found = prepare_steady(model_, outcome);
  solver_->solve(found, Criterion(model_, found, *conductances_), outcome);
  if (found.is_singular() && std::isfinite(outcome.statistics.integral)) {
    take_off_mean(model_, outcome.statistics);
  }
  return outcome;
}

}  // namespace exastep
