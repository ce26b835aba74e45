#include <fmt/format.h>

#include <cmath>

#include "solve/convergence.hpp"
#include "solve/inspection.hpp"

namespace exastep {
namespace {

using Verdict = Convergence::Verdict;

/// Plain Jacobi never damps the checkerboard mode of a part that nothing holds. This takes an eighth off it in each
/// sweep, and slows the smooth modes by a sixteenth.
constexpr double floating_damping = 15.0 / 16;

/// Sampling a source that balances exactly leaves an error of the order of the spacing squared.
constexpr double most_imbalance = 1e-3;

/// A residual that no longer falls is at the precision's floor if it is within this factor of one rounding.
constexpr double floor_factor = 30;

/// With nothing held and nothing leaking, a steady state exists only if as much flows out as in.
void balance_sources(Model& model, const Inspection& found, double tolerance, Outcome& outcome) {
  if (found.net_inflow == 0) return;
  const Grid& grid = model.problem.grid;
  const double net = found.net_inflow * grid.cell_volume() / model.unit;
  const double imbalance = std::abs(found.net_inflow) / found.gross_inflow;
  if (imbalance > most_imbalance) {
    const Place* blamed = &model.problem.source.place();
    for (const Side& side : model.problem.sides) {
      if (blamed->text.empty()) blamed = &side.flux.place();
    }
    blamed->refuse(
        fmt::format("nothing is held at a value and the sources and fluxes do not balance (net inflow {:g}), so "
                    "there is no steady state; hold a side, add {:.9g} to the source, or add a [time] table",
                    net, -net / grid.volume()));
  }
  model.shift_source(-found.net_inflow * grid.cell_volume() / grid.volume());
  if (imbalance > tolerance) {
    outcome.warnings.push_back(
        fmt::format("the sampled sources balance only to {:.1e}, so {:.3g} was added to the source", imbalance,
                    -net / grid.volume()));
  }
}

/// A power of two that brings residuals near 1, if their squares could otherwise leave the range of f32.
double norm_scale_for(double first_residual, double reference) {
  if (first_residual == 0) return 1;
  const int exponent = (std::ilogb(first_residual) + std::ilogb(reference)) / 2;
  return std::abs(exponent) < 20 ? 1 : std::ldexp(1, -exponent);
}

std::string stall_message(const Model& model, const Inspection& found, const Outcome& outcome) {
  std::string remedy = "this is the floor that rounding sets, so raise solver.tolerance";
  if (model.engine.precision() == Precision::f32) remedy += " or use f64";
  if (found.any_insulator && outcome.survey.residual > floor_factor * outcome.survey.rounding_floor) {
    remedy = "check for a source in a part that conductivity 0 cuts off, which has no steady state";
  }
  return fmt::format("the residual stalled at {:.3g} after {} sweeps, above the tolerance {:g}; {}", *outcome.residual,
                     model.engine.sweeps_done(), *outcome.tolerance, remedy);
}

struct Start {
  Inspection found;
  double tolerance;
  double reference;  ///< What residuals are relative to.
  bool floating;
};

Start start(Model& model, Outcome& outcome) {
  const Precision precision = model.engine.precision();
  const double tolerance =
      outcome.tolerance.emplace(model.problem.tolerance.value_or(precision == Precision::f32 ? 1e-5 : 1e-8));
  const Inspection found = inspect(model);
  const bool floating = !found.any_held && !found.any_leak;
  if (floating) balance_sources(model, found, tolerance, outcome);
  // With no right-hand side, the starting field's residual sets the scale.
  double reference = found.right_hand_side > 0 ? found.right_hand_side : found.residual;
  if (reference == 0) reference = 1;
  const double norm_scale = std::clamp(norm_scale_for(found.residual, reference), 0x1p-1000, 0x1p1000);
  model.start_jacobi(found.any_held && !found.any_insulator ? 1 : floating_damping,
                     precision == Precision::f32 ? std::clamp(norm_scale, 0x1p-120, 0x1p120) : norm_scale);
  return {found, tolerance, reference, floating};
}

}  // namespace

void start_steady(Model& model) {
  Outcome unused;
  start(model, unused);
}

Outcome solve_steady(Model& model, Checkpoints& checkpoints, const ProgressReport& progress) {
  const Problem& problem = model.problem;
  const Engine& engine = model.engine;
  Outcome outcome;
  outcome.method = "jacobi";
  const auto [found, tolerance, reference, floating] = start(model, outcome);

  const Point& points = engine.domain().points;
  const Index patience = 1000 + 2 * (points[0] + points[1] + points[2]);
  Convergence convergence(reference, tolerance, patience, problem.max_iterations, progress);
  checkpoints.attach(model, std::nullopt, problem.max_iterations, convergence);
  // The sweeps' own residuals are rounded: in f32 they reach 0 far from the solution. Only the survey can say "done".
  for (bool solved_already = found.residual <= tolerance * reference;; solved_already = false) {
    checkpoints.run(solved_already ? engine.sweeps_done() : problem.max_iterations);
    outcome.survey = survey(model);
    const double residual = outcome.residual.emplace(outcome.survey.residual / reference);
    if (residual <= tolerance) break;

    const Verdict verdict = convergence.verdict();
    const bool at_floor = outcome.survey.residual <= floor_factor * outcome.survey.rounding_floor;
    if (verdict == Verdict::overflowed) {
      outcome.shortfall = fmt::format("the residual overflowed {}; choose other units", name_of(engine.precision()));
    } else if (engine.sweeps_done() == problem.max_iterations) {
      outcome.shortfall = fmt::format(
          "no convergence in {} sweeps: the residual is {:.3g}, above the tolerance {:g}; raise solver.max_iterations",
          engine.sweeps_done(), residual, tolerance);
    } else if (verdict == Verdict::stalled || (verdict == Verdict::no_new_low && at_floor) ||
               (verdict == Verdict::reached &&
                (residual >= convergence.last_surveyed() || convergence.latest() == 0))) {
      outcome.shortfall = stall_message(model, found, outcome);
    }
    if (outcome.shortfall) break;
    convergence.resume(verdict == Verdict::reached ? 0.9 * convergence.latest() * tolerance / residual : tolerance,
                       residual);
  }

  outcome.residuals = convergence.history();
  outcome.residuals.add(engine.sweeps_done(), *outcome.residual);
  if (floating && std::isfinite(outcome.survey.integral)) {
    model.shift_field(-outcome.survey.integral / problem.grid.volume());
    outcome.survey = survey(model);
  }
  return outcome;
}

}  // namespace exastep
