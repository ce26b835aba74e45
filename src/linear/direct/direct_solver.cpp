#include "linear/direct/direct_solver.hpp"

#include <fmt/format.h>

#include <cmath>

namespace exastep {
namespace {

/// Of the quadrature behind open space's Green's function, as a share of the field's size.
constexpr double open_error = 1e-11;

direct::Audit merged_over(const Communicator& group, const direct::Audit& own) {
  std::array greatest{-own.field.least, own.field.greatest, -own.residual.least, own.residual.greatest};
  std::array sums{own.integral, own.squared_residual, own.gross_residual, own.squared_load,
                  own.net_load, own.gross_load,       own.absorbed,       own.gross_absorbed};
  group.reduce_all(greatest, Reduce::max);
  group.reduce_all(sums, Reduce::sum);
  return {{-greatest[0], greatest[1]},
          {-greatest[2], greatest[3]},
          sums[0],
          sums[1],
          sums[2],
          sums[3],
          sums[4],
          sums[5],
          sums[6],
          sums[7]};
}

}  // namespace

void DirectSolver::prepare(bool opens) {
  if (corrector_ && is_opened_ == opens) return;
  corrector_.emplace(model_, opens ? separation_.opened() : separation_);
  is_opened_ = opens;
  model_.iterations.timed([&] { corrector_->build(); });
}

bool DirectSolver::renew(const Conductances& /*conductances*/) {
  const direct::Separation changed(model_);
  const ValueRange& range = model_.conductivity();
  if (changed.obstacle() || range.least != range.greatest || changed.has_arrays() ||
      changed.order() != separation_.order() || model_.problem.grid.open)
    return false;
  separation_ = changed;
  if (!corrector_) return true;
  corrector_->take(changed);
  model_.iterations.timed([&] { corrector_->build(); });
  return true;
}

bool DirectSolver::needs_no_guess() const {
  const Signature& signature = model_.equation.signature;
  return signature.has_uniform_matrix() && signature.varies(Coefficient::source) && !model_.problem.grid.open &&
         model_.problem.max_iterations != 0;
}

bool DirectSolver::solve_afresh(const direct::FreshSolve& arrays, const Conductances& conductances, Outcome& outcome) {
  prepare(false);
  direct::Audit own;
  FieldStatistics& now = outcome.statistics;
  model_.iterations.once([&] {
    corrector_->queue_afresh(arrays, !conductances.drains);
    // Without absorption the fluxes need nothing of the audit, so one wait serves both.
    const bool absorbs = model_.equation.signature.has_interior_sinks();
    if (!absorbs) now.flux = fluxes_of(model_);
    own = corrector_->take_audit();
    Findings<double> state;
    std::tie(state.absorbed, state.gross_absorbed) = std::pair(own.absorbed, own.gross_absorbed);
    if (absorbs) now.flux = fluxes_of(model_, false, &state);
  });
  const direct::Audit found = merged_over(model_.field.group(), own);
  const Grid& grid = model_.problem.grid;
  now.integral = found.integral * grid.cell_volume();
  outcome.residual = std::sqrt(found.squared_residual / found.squared_load);
  // What the loads' mean leaves at every node is no error, as long as that is small.
  const double net = conductances.drains ? 0 : found.net_load;
  const double mean = net * grid.cell_volume() / grid.volume();
  const bool is_balanced = model_.balances_any_source || std::abs(net) <= model_.tolerance() * found.gross_load;
  if (!std::isfinite(now.integral + *outcome.residual) || !is_balanced) return false;
  std::tie(now.min, now.max) = std::pair(found.field.least, found.field.greatest);

  const Criterion criterion(model_, {.gross_source = found.gross_load}, conductances);
  const double largest_residual = std::max(found.residual.greatest - mean, mean - found.residual.least);
  const Deviation error{
      2 * conductances.resistance * largest_residual,
      (conductances.drains ? found.gross_residual : 0) + 2 * criterion.flux_in_unit(now.flux.rounding)};
  outcome.error_estimate = criterion.estimate(now, error);
  outcome.residuals.add(0, 1);
  outcome.residuals.add(1, *outcome.residual);
  return *outcome.error_estimate <= criterion.tolerance;
}

/// In open space, the first correction finds the whole field from 0. Its values then hold the sides for any others.
double DirectSolver::iterate(bool is_first) {
  const bool opens = is_first && model_.problem.grid.open;
  if (opens) {
    for (Block& block : model_.field.blocks()) block.fill(block.layout().box, 0);
  }
  prepare(opens);
  std::optional<double> correction;
  model_.iterations.run([&] { return !correction; }, [&] { correction = corrector_->correct(); });
  return *correction;
}

/// No value is further from the solution than the greatest residual at every node would take it, and no flux is off by
/// more than all residuals together. Where that is too coarse, the last correction was about the error before it.
void DirectSolver::judge(double correction, const Criterion& criterion, Outcome& outcome) {
  const bool is_compensated = corrector_ && corrector_->is_compensated();
  const Fluxes before = outcome.statistics.flux;
  const FieldStatistics& now = outcome.statistics = statistics_with_fluxes(model_, is_compensated);
  const Conductances& conductances = criterion.conductances();
  Deviation error{std::min(correction, 2 * conductances.resistance * now.largest_residual),
                  conductances.drains ? now.gross_residual : 0};
  // No residual tells of open sides that have not been solved for.
  if (model_.problem.grid.open) error.field += model_.iterations.done() > 0 ? open_error * now.magnitude() : HUGE_VAL;
  if (std::isfinite(correction) && !before.totals.empty()) {
    double change = 0;
    for (const auto& [name, flux] : now.flux.totals) change += std::abs(flux - before.of(name));
    error.flux = std::min(is_compensated ? HUGE_VAL : error.flux, criterion.flux_in_unit(change));
  }
  // The residual rounds a side's sink times its ambient, and times the field. The fluxes' own rounding leaves those
  // out.
  if (!is_compensated) error.flux += 2 * criterion.flux_in_unit(now.flux.rounding);
  outcome.error_estimate = criterion.estimate(now, error);
}

void DirectSolver::solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) {
  constexpr int patience = 2;
  model_.start();
  History& residuals = outcome.residuals;
  attach_checkpoints(criterion, residuals);
  const auto record = [&](double residual) {
    const Index done = model_.iterations.done();
    outcome.residual = residual / found.reference();
    if (residuals.iterations.empty() || residuals.iterations.back() < done) residuals.add(done, *outcome.residual);
    if (progress_) progress_({done, outcome.residual, {}, {}});
  };
  record(found.residual);
  if (corrector_) corrector_->end_compensation();
  outcome.statistics = {};
  const auto is_solved = [&](double correction) {
    judge(correction, criterion, outcome);
    record(outcome.statistics.residual);
    return *outcome.error_estimate <= criterion.tolerance;
  };
  const auto is_at_limit = [&] { return model_.iterations.done() == criterion.limit; };
  if ((found.residual == 0 || is_at_limit()) && is_solved(HUGE_VAL)) return;
  double least_error = HUGE_VAL;
  for (int round = 0, idle = 0; !is_at_limit(); ++round) {
    // What a second correction leaves lies below the field's last digit.
    if (round == 2) corrector_->compensate();
    if (is_solved(iterate(round == 0))) return;
    if (!std::isfinite(outcome.statistics.integral)) {
      outcome.shortfall = fmt::format("the field overflowed {}; choose other units", name_of(model_.field.precision()));
      return;
    }
    idle = *outcome.error_estimate < least_error / 2 || round <= 2 ? 0 : idle + 1;
    least_error = std::min(least_error, *outcome.error_estimate);
    if (idle < patience) continue;
    outcome.shortfall = criterion.stalled_text(outcome, "iterations", floor_remedy(model_.field.precision()));
    return;
  }
  outcome.shortfall = criterion.limit_reached_text(outcome, "iterations");
}

}  // namespace exastep
