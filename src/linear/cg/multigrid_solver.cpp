#include "linear/cg/multigrid_solver.hpp"

#include <fmt/format.h>

#include <cmath>

#include "linear/cg/preconditioned_solver.hpp"
#include "analysis/closed_components.hpp"
#include "linear/criterion.hpp"
#include "analysis/through_flow.hpp"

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

/// At the mean rate so far, for an error that is still `excess` times too large.
std::optional<double> iterations_left(const History& history, double excess) {
  const double fallen = std::log(history.values.front() / history.values.back());
  if (fallen <= 0 || !std::isfinite(excess)) return std::nullopt;
  return static_cast<double>(history.iterations.back()) * std::log(std::max(excess, 1.0)) / fallen;
}

std::string shortfall_of(const Model& model, const multigrid::Solver& solver, const Outcome& outcome) {
  const Precision precision = model.engine.precision();
  if (solver.state() == State::overflowed) {
    return fmt::format("the residual overflowed {}; choose other units, or a lower contrast", name_of(precision));
  }
  const Index done = model.engine.sweeps_done();
  if (solver.state() == State::falling && done == model.problem.max_iterations)
    return limit_reached_text(outcome, done, "iterations");
  return stalled_text(outcome, done, "iterations",
                      solver.state() == State::stalled || solver.hides_errors()
                          ? slow_levels_remedy(solver.lacked_room())
                          : floor_remedy(precision));
}

/// The solver's estimate is held against the field's range and the largest flux. Those cost a survey, so until the
/// first one the range is guessed.
class SteadyIterations {
 public:
  SteadyIterations(Model& model, const Inspection& found, Checkpoints& checkpoints, ProgressReport progress)
      : model_(model),
        checkpoints_(checkpoints),
        progress_(std::move(progress)),
        reference_(found.reference()),
        magnitude_(std::max(-found.min, found.max)),
        range_(found.max - found.min),
        accuracy_(model, magnitude_) {
    model.engine.start(model.equations);
    checkpoints.attach(model, std::nullopt, model.problem.max_iterations, residuals_);
    solver_.emplace(model.engine, model.equations, accuracy_.conductances().medium);
    model.engine.timed([&] {
      solver_->build(0);
      solver_->restart();
    });
  }

  void run(Outcome& outcome) {
    const std::optional<ThroughFlow> flow = through_flow_of(model_);
    if (!flow || !find_flux(*flow, outcome)) find_field(outcome);
    outcome.residual = outcome.survey.residual / reference_;
    residuals_.observe(model_.engine.sweeps_done(), *outcome.residual);
    outcome.residuals = residuals_.history;
  }

 private:
  /// Returns false if rounding or a limit ends it first.
  bool find_flux(const ThroughFlow& flow, Outcome& outcome) {
    const double drop = flow.drive.drop();
    const std::string inlet = side_names[std::size_t{2} * flow.drive.axis];
    // No medium passes more than its best conductor would.
    const Grid& grid = model_.problem.grid;
    const double best = model_.problem.conductivity.constant().value_or(model_.greatest_conductivity);
    double flux = best * std::abs(drop) * grid.volume() / std::pow(grid.size[flow.drive.axis], 2);
    const auto error = [&] {
      return std::pow(solver_->error().energy, 2) / accuracy_.flux_in_unit(flux * std::abs(drop));
    };
    Fluxes fluxes;
    do {
      iterate([&] { return error() / model_.tolerance(); });
      fluxes = fluxes_of(model_);
      // The inlet's own flux is less exact than the dissipation's, so this leaves some room.
      flux = std::min(flux, 0.95 * std::abs(fluxes.of(inlet)));
    } while (error() > model_.tolerance() && can_go_on() && fluxes.rounding < model_.tolerance() * flux);
    if (!(error() + fluxes.rounding / flux <= model_.tolerance())) return false;
    level_closed_parts(model_);
    outcome.survey = survey(model_, fluxes);
    flow.correct(model_, outcome.survey);
    flux = std::abs(outcome.survey.flux.of(inlet));
    outcome.error_estimate = error() + fluxes.rounding / flux;
    if (*outcome.error_estimate <= model_.tolerance()) return true;
    restart_after_levelling();
    return false;
  }

  void find_field(Outcome& outcome) {
    for (double before = HUGE_VAL;;) {
      const Fluxes fluxes = iterate_for_fluxes();
      if (solver_->state() != State::overflowed) level_closed_parts(model_);
      outcome.survey = survey(model_, fluxes);
      const double error = outcome.error_estimate.emplace(accuracy_.estimate(outcome.survey, solver_->error()));
      if (error <= model_.tolerance()) break;
      is_surveyed_ = true;
      range_ = outcome.survey.max - outcome.survey.min;
      magnitude_ = outcome.survey.magnitude();
      share_ = 0.9 * (model_.tolerance() - accuracy_.storage_error(outcome.survey));
      const bool may_gain = std::exchange(before, error) > error && share_ > 0;
      if (!may_gain || !(can_go_on() || can_compensate())) {
        outcome.shortfall = shortfall_of(model_, *solver_, outcome);
        break;
      }
      restart_after_levelling();
    }
  }

  /// Levelling has moved the field, and overwritten its further digits.
  void restart_after_levelling() {
    if (!model_.has_insulators) return;
    model_.engine.timed([&] { solver_->is_compensated() ? solver_->compensate() : solver_->restart(); });
  }

  [[nodiscard]] bool is_below_limit() const { return model_.engine.sweeps_done() != model_.problem.max_iterations; }
  [[nodiscard]] bool can_go_on() const { return solver_->state() == State::falling && is_below_limit(); }
  [[nodiscard]] bool can_compensate() const {
    return !solver_->is_compensated() && solver_->state() != State::overflowed && is_below_limit();
  }

  [[nodiscard]] double field_scale() const {
    return accuracy_.field_scale(is_surveyed_ ? range_ : std::max(range_, solver_->change()), magnitude_);
  }

  /// How many times too large the error still is.
  [[nodiscard]] double excess() const {
    const multigrid::Deviation& error = solver_->error();
    return std::max(error.field / (share_ * field_scale()), error.flux == 0 ? 0 : error.flux / allowed_flux_error_);
  }

  /// Until `too_large`, the error over what is allowed, is at most 1.
  void iterate(const std::function<double()>& too_large) {
    checkpoints_.run(
        [&] { return !(too_large() <= 1) && can_go_on(); },
        [&] {
          const Index done = model_.engine.sweeps_done();
          residuals_.observe(done, solver_->norm() / reference_);
          if (progress_)
            progress_({done, solver_->norm() / reference_, {}, iterations_left(residuals_.history, too_large())});
          solver_->iterate();
        });
  }

  /// Beside a good conductor or a high transfer, a flux comes from a drop that lies below the field's last digit. Then,
  /// and wherever the floor comes too soon, the field gets further digits.
  Fluxes iterate_for_fluxes() {
    for (;;) {
      iterate([&] { return excess(); });
      Fluxes fluxes = fluxes_of(model_, solver_->is_compensated());
      const double allowed = 0.9 * model_.tolerance() * accuracy_.flux_scale(fluxes, field_scale());
      const double rounding = accuracy_.flux_in_unit(fluxes.rounding);
      allowed_flux_error_ = std::max(allowed - rounding, allowed / 2);
      const bool is_blurred = rounding > allowed / 2;
      if (excess() <= 1 && !is_blurred) return fluxes;
      if (can_go_on() && !is_blurred) continue;
      if (!can_compensate()) return fluxes;
      model_.engine.timed([&] { solver_->compensate(); });
    }
  }

  Model& model_;
  Checkpoints& checkpoints_;
  ProgressReport progress_;
  double reference_;  ///< Of the residuals.
  double magnitude_;
  double range_;
  bool is_surveyed_ = false;
  SteadyAccuracy accuracy_;
  double share_ = 0.8 * model_.tolerance();  ///< Of the range, that the field's error may be.
  double allowed_flux_error_ = HUGE_VAL;
  KeptResiduals residuals_;
  std::optional<multigrid::Solver> solver_;
};

}  // namespace

std::string slow_levels_remedy(bool lacked_room) {
  return lacked_room
             ? "this contrast needs levels that the memory has no room for, so use more machines or fewer points"
             : "lower the contrast of the conductivity, or raise solver.tolerance";
}

void iterate_multigrid(Model& model, const Inspection& found, Checkpoints& checkpoints, const ProgressReport& progress,
                       Outcome& outcome) {
  SteadyIterations(model, found, checkpoints, progress).run(outcome);
}

}  // namespace exastep
