#include "linear/jacobi/jacobi_solver.hpp"

#include <fmt/format.h>

#include <cmath>

#include "linear/jacobi/convergence.hpp"

namespace exastep {
namespace {

/// Plain Jacobi never damps the checkerboard mode of a component with no Dirichlet node. This takes an eighth off it in
/// each sweep, and slows the smooth modes by a sixteenth.
constexpr double floating_damping = 15.0 / 16;

/// A power of two that brings residuals near 1, if their squares could otherwise leave the range of f32.
double norm_scale_for(double first_residual, double reference) {
  if (first_residual == 0) return 1;
  const int exponent = (std::ilogb(first_residual) + std::ilogb(reference)) / 2;
  return std::abs(exponent) < 20 ? 1 : std::ldexp(1, -exponent);
}

/// No value is further from the solution than the greatest residual at every node would take it. A maze may be slower
/// than its box, which the sweeps so far show. No flux is off by more than all residuals together.
double error_of(Model& model, const Criterion& criterion, const FieldStatistics& now, double first_residual) {
  const Conductances& conductances = criterion.conductances();
  const double fallen = std::log(first_residual / now.residual);
  const double seen = fallen > 1 ? 3 * static_cast<double>(model.iterations.done()) / fallen : 0;
  const bool is_plain = !model.has_insulators() && model.problem.fixed.empty();
  const double resistance = std::max(conductances.resistance, is_plain ? 0 : seen / conductances.medium.least);
  return criterion.estimate(now, {resistance * now.largest_residual, conductances.drains ? now.gross_residual : 0});
}

std::string stall_message(const Model& model, const Criterion& criterion, const Outcome& outcome) {
  const bool is_contrast = model.conductivity().greatest > 1e3 * model.conductivity().least_positive;
  return criterion.stalled_text(
      outcome, "sweeps",
      is_contrast ? "sweeps cannot bound the error at this contrast, so use multigrid, and give an insulator 0"
                  : floor_remedy(model.field.stored_precision()));
}

}  // namespace

void start_sweeps(Model& model, const SystemProperties& found) {
  const double most = model.field.precision() == Precision::f32 ? 0x1p120 : 0x1p1000;
  model.start_jacobi(found.any_dirichlet && !found.any_insulator ? 1 : floating_damping,
                     std::clamp(norm_scale_for(found.residual, found.reference()), 1 / most, most));
}

void JacobiSolver::solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) {
  using Verdict = Convergence::Verdict;
  const double tolerance = criterion.tolerance;
  const double reference = found.reference();
  start_sweeps(model_, found);
  const Point& points = model_.field.domain().points;
  const Index patience = 1000 + 2 * (points[0] + points[1] + points[2]);
  const auto judge = [&] {
    outcome.statistics = statistics_of(model_);
    outcome.residual = outcome.statistics.residual / reference;
    return outcome.error_estimate.emplace(error_of(model_, criterion, outcome.statistics, found.residual));
  };
  // The error falls with the residual. Until the rough modes have gone, its bound may say no more than that all is
  // wrong.
  const auto fall_for = [&](double error) { return 0.9 * tolerance / std::min(error, 1.0); };
  const double first_error = judge();
  Convergence convergence(reference, tolerance, fall_for(first_error) * *outcome.residual, patience, criterion.limit,
                          progress_);
  checkpointer_.attach(model_, std::nullopt, criterion.limit, [&](SavedState& state) { convergence.keep(state); });
  // The sweeps' own residuals are rounded: in f32 they reach 0 far from the solution. Only the statistics can say
  // "done".
  for (bool solved_already = first_error <= tolerance;; solved_already = false) {
    model_.sweeps.run(solved_already ? model_.iterations.done() : criterion.limit, convergence);
    const double error = judge();
    if (error <= tolerance) break;
    const double residual = *outcome.residual;
    const Verdict verdict = convergence.verdict();
    const bool at_floor = outcome.statistics.residual <= floor_factor * outcome.statistics.rounding_floor;
    if (verdict == Verdict::overflowed) {
      outcome.shortfall =
          fmt::format("the residual overflowed {}; choose other units", name_of(model_.field.stored_precision()));
    } else if (model_.iterations.done() == criterion.limit) {
      outcome.shortfall = criterion.limit_reached_text(outcome, "sweeps");
    } else if (verdict == Verdict::stalled || (verdict == Verdict::no_new_low && at_floor) ||
               (verdict == Verdict::reached &&
                (residual >= convergence.last_surveyed() || convergence.latest() == 0))) {
      outcome.shortfall = stall_message(model_, criterion, outcome);
    }
    if (outcome.shortfall) break;
    convergence.resume(fall_for(error) * std::min(residual, convergence.latest()), residual);
  }
  outcome.residuals = convergence.history();
  outcome.residuals.add(model_.iterations.done(), *outcome.residual);
}

}  // namespace exastep
