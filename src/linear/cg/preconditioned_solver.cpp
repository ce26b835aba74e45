#include "linear/cg/preconditioned_solver.hpp"

#include <cmath>

#include "linear/cg/conjugate_gradients.hpp"

namespace exastep::multigrid {
namespace {

/// Iterations without progress that end a solve, at the floor and above it.
constexpr int patience_at_floor = 2;
constexpr int patience_if_compensated = 10;
constexpr int patience = 30;
/// Algebraic levels take over if the gain falls by less than this many bits in that many iterations.
constexpr double least_bits = 5;
constexpr std::size_t trial_iterations = 8;

/// The coefficients of conjugate gradients are those of a Lanczos matrix, whose eigenvalues close in on those of the
/// cycle times the equations' matrix. Returns a power of 2^(1/4) just below the least, and at most `start`.
double least_ritz_value(std::span<const StepFigures> steps, double start) {
  const auto all_lie_above = [&](double shift) {
    double pivot = 1;
    for (std::size_t i = 0; i < steps.size() && pivot > 0; ++i) {
      const double before = i == 0 ? 0 : 1 / steps[i - 1].length;
      const double kept = std::max(steps[i].kept, 0.0);
      pivot = 1 / steps[i].length + kept * before * (1 - before / pivot) - shift;
    }
    return pivot > 0;
  };
  constexpr double least = 1e-9;
  while (start > least && !all_lie_above(start)) start *= 0.84;
  return start;
}

}  // namespace

struct PreconditionedSolver::Internals {
  Workers workers;
  std::optional<ConjugateGradients> cg;
  std::vector<StepFigures> steps;  ///< Since the restart.
};

PreconditionedSolver::PreconditionedSolver(Model& model, const Medium& medium, const Thresholds& thresholds)
    : model_(model),
      internals_(new Internals{{model.field.transport(), model.field.domain().dims, model.field.precision(),
                                model.field.placement().transport.through_self, thresholds},
                               std::nullopt,
                               {}}),
      medium_(medium),
      is_algebraic_(thresholds.starts_algebraic) {}

PreconditionedSolver::~PreconditionedSolver() = default;

void PreconditionedSolver::build(double mass, double least_mass) {
  least_tie_ = medium_.least + mass * medium_.least_capacity;
  internals_->cg.emplace(internals_->workers, model_, mass, std::max(mass, least_mass),
                         is_algebraic_ ? Hierarchy::algebraic : Hierarchy::geometric);
  if (needs_algebraic()) change_to_algebraic();
}

void PreconditionedSolver::renew(const Medium& medium) {
  medium_ = medium;
  least_tie_ = medium.least;
  least_eigenvalue_ = 1;
  lacked_room_ = false;
  if (is_algebraic_ || !internals_->cg->refresh()) build(0);
  if (needs_algebraic()) change_to_algebraic();
}

void PreconditionedSolver::restart_uncompensated() {
  internals_->cg->end_compensation();
  restart();
}

/// What the grid's own levels could hide would then be more than the tolerance, even at the floor.
bool PreconditionedSolver::needs_algebraic() const {
  return medium_.greatest / least_tie_ > (model_.field.precision() == Precision::f64 ? 1e8 : 1e3);
}

void PreconditionedSolver::change_to_algebraic() {
  if (is_algebraic_ || lacked_room_) return;
  is_algebraic_ = internals_->cg->change_to_algebraic();
  lacked_room_ = !is_algebraic_;
  if (is_algebraic_) least_eigenvalue_ = 1;
}

void PreconditionedSolver::compensate() {
  internals_->cg->compensate();
  restart();
}

bool PreconditionedSolver::is_compensated() const { return internals_->cg->is_compensated(); }

void PreconditionedSolver::move_anchor(double beyond) { internals_->cg->move_anchor(beyond); }

double PreconditionedSolver::distance_from_anchor() { return internals_->cg->distance_from_anchor(change_); }

void PreconditionedSolver::restart() {
  first_norm_ = lowest_norm_ = norm_ = internals_->cg->restart(first_norm_).norm;
  internals_->steps.clear();
  lowest_log_gain_ = lowest_correction_ = HUGE_VAL;
  idle_iterations_ = 0;
  near_floor_ = owes_step_ = false;
  change_ = 0;
  error_ = norm_ == 0 ? Deviation() : Deviation{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  state_ = State::falling;
  if (norm_ == 0) state_ = State::at_floor;
  if (!std::isfinite(norm_)) state_ = State::overflowed;
}

void PreconditionedSolver::advance() {
  const Residual residual = internals_->cg->advance();
  norm_ = residual.norm;
  near_floor_ = norm_ <= floor_factor * residual.floor;
}

void PreconditionedSolver::iterate() {
  if (owes_step_) advance();
  // The change waits for the next iteration, which a solve that has just ended does not ask for.
  std::vector<StepFigures>& steps = internals_->steps;
  if (!is_algebraic_ && !lacked_room_ && (!near_floor_ || is_compensated()) && steps.size() > trial_iterations &&
      steps.back().log_gain > steps[steps.size() - 1 - trial_iterations].log_gain - least_bits) {
    change_to_algebraic();
    const double changed = change_;
    if (is_algebraic_) restart();
    change_ = changed;
  }
  const StepFigures& step = steps.emplace_back(internals_->cg->turn());
  // The estimate is of the field before the step. Once rounding has a say in the step, that may do harm, so it waits
  // until more is asked.
  const bool is_clean = steps.size() == 1 || (step.kept > 0 && step.log_gain < lowest_log_gain_ &&
                                              step.correction.field < lowest_correction_);
  owes_step_ = std::isfinite(step.length) && (near_floor_ || !is_clean);
  estimate_error();
  if (const double before = norm_; !owes_step_) {
    advance();
    // The step's length suits the energy, in which a stiff boundary may weigh nothing. Its flux errs by its residual.
    if (norm_ > before) error_.flux *= norm_ / before;
  }
  if (norm_ == 0) error_ = {};
  judge();
}

/// The cycle's correction is the error, but for the modes that it shrinks, each by its eigenvalue. The least of those
/// is seen as the iterations go. One that a loose group hides may not be, so the correction must be that much smaller.
void PreconditionedSolver::estimate_error() {
  const StepFigures& last = internals_->steps.back();
  if (last.length > 0 && !near_floor_) least_eigenvalue_ = least_ritz_value(internals_->steps, least_eigenvalue_);
  const double hiding = is_algebraic_ ? 1 : std::min(medium_.greatest / least_tie_, internals_->cg->looseness());
  // At a single node, the error may be twice what the eigenvalue says. A step makes up for that.
  const double factor = (owes_step_ ? 2 : 1) * std::max(1 / least_eigenvalue_, hiding);
  const auto& [field, flux, energy] = last.correction;
  change_ = std::max(change_, field);
  // Conjugate gradients keep the correction orthogonal to the first residual. If that lay on one side, the correction
  // there says nothing, and the flux's error falls as the energy does.
  const Deviation& first = internals_->steps.front().correction;
  const double with_energy = first.energy > 0 ? first.flux * std::pow(energy / first.energy, 2) : 0;
  error_ = {factor * field, factor * std::max(flux, with_energy), std::sqrt(factor) * energy};
  if (is_compensated()) return;
  // The cycle gets residuals in f32. Those that rounding leaves in an island that conducts well then hide its net one.
  const double unseen = epsilon_of(Precision::f32) * norm_;
  error_.field += unseen / least_tie_;
  error_.flux += unseen;
}

void PreconditionedSolver::judge() {
  // At a high contrast, the best conductors' rounding fills the norm long before the others have settled.
  const bool lower_norm = norm_ < 0.8 * lowest_norm_;
  const StepFigures& last = internals_->steps.back();
  const bool lower_gain = last.log_gain < lowest_log_gain_ - 0.5;
  const bool lower_correction = last.correction.field < 0.8 * lowest_correction_;
  if (lower_norm) lowest_norm_ = norm_;
  if (lower_gain) lowest_log_gain_ = last.log_gain;
  if (lower_correction) lowest_correction_ = last.correction.field;
  idle_iterations_ = lower_norm || lower_gain || lower_correction ? 0 : idle_iterations_ + 1;
  if (!std::isfinite(norm_)) {
    state_ = State::overflowed;
  } else if (norm_ == 0 ||
             (near_floor_ && idle_iterations_ >= (is_compensated() ? patience_if_compensated : patience_at_floor))) {
    state_ = State::at_floor;
  } else if (idle_iterations_ >= patience) {
    state_ = State::stalled;
  }
}

}  // namespace exastep::multigrid
