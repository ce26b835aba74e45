#include "solve/jacobi_solve.hpp"

#include <fmt/format.h>

#include <cmath>

#include "solve/convergence.hpp"

namespace exastep {
namespace {

/// Plain Jacobi never damps the checkerboard mode of a part that nothing holds. This takes an eighth off it in each
/// sweep, and slows the smooth modes by a sixteenth.
constexpr double floating_damping = 15.0 / 16;

/// A power of two that brings residuals near 1, if their squares could otherwise leave the range of f32.
double norm_scale_for(double first_residual, double reference) {
  if (first_residual == 0) return 1;
  const int exponent = (std::ilogb(first_residual) + std::ilogb(reference)) / 2;
  return std::abs(exponent) < 20 ? 1 : std::ldexp(1, -exponent);
}

std::string stall_message(const Model& model, const Inspection& found, const Outcome& outcome) {
  std::string remedy = floor_remedy(model.engine.stored_precision());
  if (found.any_insulator && outcome.survey.residual > floor_factor * outcome.survey.rounding_floor) {
    remedy = "check for a source in a part that conductivity 0 cuts off, which has no steady state";
  }
  return stalled_text(outcome, model.engine.sweeps_done(), "sweeps", remedy);
}

}  // namespace

void start_sweeps(Model& model, const Inspection& found) {
  const double most = model.engine.precision() == Precision::f32 ? 0x1p120 : 0x1p1000;
  model.start_jacobi(found.any_held && !found.any_insulator ? 1 : floating_damping,
                     std::clamp(norm_scale_for(found.residual, found.reference()), 1 / most, most));
}

void iterate_jacobi(Model& model, const Inspection& found, Checkpoints& checkpoints, const ProgressReport& progress,
                    Outcome& outcome) {
  using Verdict = Convergence::Verdict;
  const Problem& problem = model.problem;
  const Engine& engine = model.engine;
  const double tolerance = model.tolerance();
  const double reference = found.reference();
  start_sweeps(model, found);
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
      outcome.shortfall =
          fmt::format("the residual overflowed {}; choose other units", name_of(engine.stored_precision()));
    } else if (engine.sweeps_done() == problem.max_iterations) {
      outcome.shortfall = limit_reached_text(outcome, engine.sweeps_done(), "sweeps");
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
}

}  // namespace exastep
