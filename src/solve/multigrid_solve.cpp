#include "solve/multigrid_solve.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/multigrid/solver.hpp"
#include "solve/closed_parts.hpp"

namespace exastep {
namespace {

using State = multigrid::Solver::State;

/// A checkpoint keeps the field and this. Conjugate gradients start afresh from it.
class KeptResiduals final : public ResumableMonitor {
 public:
  bool wants(Index /*iteration*/) override { return true; }
  void observe(Index iteration, double residual) override {
    if (history.iterations.empty() || history.iterations.back() < iteration) history.add(iteration, residual);
  }
  void keep(SavedState& state) override {
    state.keep("history_iterations", history.iterations);
    state.keep("history_values", history.values);
  }

  History history;
};

/// At the mean rate so far.
std::optional<double> iterations_left(const History& history, double tolerance) {
  const double fallen = std::log(history.values.front() / history.values.back());
  if (fallen <= 0 || tolerance == 0) return std::nullopt;
  return static_cast<double>(history.iterations.back()) * std::log(history.values.back() / tolerance) / fallen;
}

std::string shortfall_of(const Model& model, const multigrid::Solver& solver, const Outcome& outcome) {
  const Precision precision = model.engine.precision();
  if (solver.state() == State::overflowed) {
    return fmt::format("the residual overflowed {}; choose other units, or a lower contrast", name_of(precision));
  }
  const Index done = model.engine.sweeps_done();
  if (solver.state() == State::falling && done == model.problem.max_iterations)
    return limit_reached_text(outcome, done, "iterations");
  return stalled_text(
      outcome, done, "iterations",
      solver.state() == State::stalled ? slow_levels_remedy(solver.lacked_room()) : floor_remedy(precision));
}

}  // namespace

std::string slow_levels_remedy(bool lacked_room) {
  return lacked_room
             ? "this contrast needs levels that the memory has no room for, so use more machines or fewer points"
             : "lower the contrast of the conductivity, or raise solver.tolerance";
}

void iterate_multigrid(Model& model, double reference, Checkpoints& checkpoints, const ProgressReport& progress,
                       Outcome& outcome) {
  Engine& engine = model.engine;
  const std::optional<Index> limit = model.problem.max_iterations;
  engine.start(model.equations);
  KeptResiduals residuals;
  checkpoints.attach(model, std::nullopt, limit, residuals);
  multigrid::Solver solver(engine, model.equations);
  engine.timed([&] {
    solver.build(0);
    solver.restart();
  });
  const auto can_go_on = [&] {
    return solver.state() == State::falling && solver.norm() > 0 && engine.sweeps_done() != limit;
  };
  // The solver's own norm is rounded as the field is. Only the survey can say "done".
  for (double target = *outcome.tolerance * reference;; target = solver.norm() / 2) {
    checkpoints.run([&] { return solver.norm() > target && can_go_on(); },
                    [&] {
                      residuals.observe(engine.sweeps_done(), solver.norm() / reference);
                      if (progress)
                        progress({engine.sweeps_done(),
                                  solver.norm() / reference,
                                  {},
                                  iterations_left(residuals.history, *outcome.tolerance)});
                      solver.iterate();
                    });
    if (solver.state() != State::overflowed) level_closed_parts(model);
    outcome.survey = survey(model);
    const auto before = std::exchange(outcome.residual, outcome.survey.residual / reference);
    if (*outcome.residual <= *outcome.tolerance) break;
    if (can_go_on() && *outcome.residual < before.value_or(HUGE_VAL)) {
      // Levelling has moved the field, and rounded it.
      if (model.has_insulators) engine.timed([&] { solver.restart(); });
      continue;
    }
    outcome.shortfall = shortfall_of(model, solver, outcome);
    break;
  }
  residuals.observe(engine.sweeps_done(), *outcome.residual);
  outcome.residuals = residuals.history;
}

}  // namespace exastep
