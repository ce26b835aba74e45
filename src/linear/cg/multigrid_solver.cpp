#include "linear/cg/multigrid_solver.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/closed_components.hpp"
#include "analysis/through_flow.hpp"

namespace exastep {
namespace {

using State = multigrid::PreconditionedSolver::State;

void record(History& history, Index iteration, double residual) {
  if (history.iterations.empty() || history.iterations.back() < iteration) history.add(iteration, residual);
}

/// At the mean rate so far, for an error that is still `excess` times too large.
std::optional<double> iterations_left(const History& history, double excess) {
  const double fallen = std::log(history.values.front() / history.values.back());
  if (fallen <= 0 || !std::isfinite(excess)) return std::nullopt;
  return static_cast<double>(history.iterations.back()) * std::log(std::max(excess, 1.0)) / fallen;
}

std::string shortfall_of(const Model& model, const multigrid::PreconditionedSolver& solver, const Criterion& criterion,
                         const Outcome& outcome) {
  const Precision precision = model.field.precision();
  if (solver.state() == State::overflowed) {
    return fmt::format("the residual overflowed {}; choose other units, or a lower contrast", name_of(precision));
  }
  if (solver.state() == State::falling && model.iterations.done() == criterion.limit)
    return criterion.limit_reached_text(outcome, "iterations");
  return criterion.stalled_text(outcome, "iterations",
                                solver.state() == State::stalled || solver.hides_errors()
                                    ? slow_levels_remedy(solver.lacked_room())
                                    : floor_remedy(precision));
}

/// The solver's estimate is held against the field's range and the largest flux. Those cost a pass over the field, so
/// until the first one the range is guessed.
class SteadyIterations {
 public:
  /// The solver has restarted.
  SteadyIterations(Model& model, multigrid::PreconditionedSolver& solver, const SystemProperties& found,
                   const ClosedLevels& levels, const Criterion& criterion, const ProgressReport& progress,
                   History& residuals)
      : model_(model),
        solver_(solver),
        levels_(levels),
        criterion_(criterion),
        progress_(progress),
        residuals_(residuals),
        reference_(found.reference()),
        magnitude_(std::max(-found.min, found.max)),
        range_(found.max - found.min) {}

  void run(Outcome& outcome) {
    const std::optional<ThroughFlow> flow = through_flow_of(model_);
    if (!flow || !find_flux(*flow, outcome)) find_field(outcome);
    outcome.residual = outcome.statistics.residual / reference_;
    record(residuals_, model_.iterations.done(), *outcome.residual);
  }

 private:
  /// Returns false if rounding or a limit ends it first.
  bool find_flux(const ThroughFlow& flow, Outcome& outcome) {
    const double drop = flow.drive.drop();
    const std::string inlet = side_names[std::size_t{2} * flow.drive.axis];
    // No medium passes more than its best conductor would.
    const Grid& grid = model_.problem.grid;
    const double best = model_.problem.conductivity.constant().value_or(model_.conductivity().greatest);
    double flux = best * std::abs(drop) * grid.volume() / std::pow(grid.size[flow.drive.axis], 2);
    const auto error = [&] {
      return std::pow(solver_.error().energy, 2) / criterion_.flux_in_unit(flux * std::abs(drop));
    };
    Fluxes fluxes;
    do {
      iterate([&] { return error() / criterion_.tolerance; });
      fluxes = fluxes_of(model_);
      // The inlet's own flux is less exact than the dissipation's, so this leaves some room.
      flux = std::min(flux, 0.95 * std::abs(fluxes.of(inlet)));
    } while (error() > criterion_.tolerance && can_go_on() && fluxes.rounding < criterion_.tolerance * flux);
    if (!(error() + fluxes.rounding / flux <= criterion_.tolerance)) return false;
    levels_.restore();
    outcome.statistics = statistics_of(model_, fluxes);
    flow.correct(model_, outcome.statistics);
    flux = std::abs(outcome.statistics.flux.of(inlet));
    outcome.error_estimate = error() + fluxes.rounding / flux;
    if (*outcome.error_estimate <= criterion_.tolerance) return true;
    restart_after_levelling();
    return false;
  }

  void find_field(Outcome& outcome) {
    for (double before = HUGE_VAL;;) {
      const Fluxes fluxes = iterate_for_fluxes();
      if (solver_.state() != State::overflowed) levels_.restore();
      outcome.statistics = statistics_of(model_, fluxes);
      const double error = outcome.error_estimate.emplace(criterion_.estimate(outcome.statistics, solver_.error()));
      if (error <= criterion_.tolerance) break;
      has_statistics_ = true;
      range_ = outcome.statistics.max - outcome.statistics.min;
      magnitude_ = outcome.statistics.magnitude();
      share_ = 0.9 * (criterion_.tolerance - criterion_.storage_error(outcome.statistics));
      const bool may_gain = std::exchange(before, error) > error && share_ > 0;
      if (!may_gain || !(can_go_on() || can_compensate())) {
        outcome.shortfall = shortfall_of(model_, solver_, criterion_, outcome);
        break;
      }
      restart_after_levelling();
    }
  }

  /// Levelling has moved the field.
  void restart_after_levelling() {
    if (levels_.any()) model_.iterations.timed([&] { solver_.restart_without_low_digits(); });
  }

  [[nodiscard]] bool is_below_limit() const { return model_.iterations.done() != criterion_.limit; }
  [[nodiscard]] bool can_go_on() const { return solver_.state() == State::falling && is_below_limit(); }
  [[nodiscard]] bool can_compensate() const {
    return !solver_.is_compensated() && solver_.state() != State::overflowed && is_below_limit();
  }

  [[nodiscard]] double field_scale() const {
    return criterion_.field_scale(has_statistics_ ? range_ : std::max(range_, solver_.change()), magnitude_);
  }

  /// How many times too large the error still is.
  [[nodiscard]] double excess() const {
    const Deviation& error = solver_.error();
    return std::max(error.field / (share_ * field_scale()), error.flux == 0 ? 0 : error.flux / allowed_flux_error_);
  }

  /// Until `too_large`, the error over what is allowed, is at most 1.
  void iterate(const std::function<double()>& too_large) {
    model_.iterations.run(
        [&] { return !(too_large() <= 1) && can_go_on(); },
        [&] {
          const Index done = model_.iterations.done();
          record(residuals_, done, solver_.norm() / reference_);
          if (progress_) progress_({done, solver_.norm() / reference_, {}, iterations_left(residuals_, too_large())});
          solver_.iterate();
        });
  }

  /// Beside a good conductor or a high transfer, a flux comes from a drop that lies below the field's last digit. Then,
  /// and wherever the floor comes too soon, the field gets further digits.
  Fluxes iterate_for_fluxes() {
    for (;;) {
      iterate([&] { return excess(); });
      Fluxes fluxes = fluxes_of(model_, solver_.is_compensated());
      const double allowed = 0.9 * criterion_.tolerance * criterion_.flux_scale(fluxes, field_scale());
      const double rounding = criterion_.flux_in_unit(fluxes.rounding);
      allowed_flux_error_ = std::max(allowed - rounding, allowed / 2);
      const bool is_blurred = rounding > allowed / 2;
      if (excess() <= 1 && !is_blurred) return fluxes;
      if (can_go_on() && !is_blurred) continue;
      if (!can_compensate()) return fluxes;
      model_.iterations.timed([&] { solver_.compensate(); });
    }
  }

  Model& model_;
  multigrid::PreconditionedSolver& solver_;
  const ClosedLevels& levels_;
  const Criterion& criterion_;
  const ProgressReport& progress_;
  History& residuals_;
  double reference_;  ///< Of the residuals.
  double magnitude_;
  double range_;
  bool has_statistics_ = false;
  double share_ = 0.8 * criterion_.tolerance;  ///< Of the range, that the field's error may be.
  double allowed_flux_error_ = HUGE_VAL;
};

}  // namespace

std::string slow_levels_remedy(bool lacked_room) {
  return lacked_room
             ? "this contrast needs levels that the memory has no room for, so use more machines or fewer points"
             : "lower the contrast of the conductivity, or raise solver.tolerance";
}

bool MultigridSolver::renew(const Conductances& conductances) {
  if (solver_) model_.iterations.timed([&] { solver_->renew(conductances.medium); });
  return true;
}

void MultigridSolver::solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) {
  model_.start();
  const ClosedLevels levels(model_, found.min);
  History& residuals = outcome.residuals;
  attach_checkpoints(criterion, residuals);
  const bool is_first = !solver_;
  if (is_first) solver_.emplace(model_, criterion.conductances().medium);
  model_.iterations.timed([&] {
    if (is_first) solver_->build(0);
    solver_->restart_uncompensated();
  });
  SteadyIterations(model_, *solver_, found, levels, criterion, progress_, residuals).run(outcome);
}

}  // namespace exastep
