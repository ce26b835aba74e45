#include "linear/cg/preconditioned_solver.hpp"

#include <cmath>

#include "linear/cg/conjugate_gradients.hpp"

namespace exastep::multigrid {
namespace {

/// Iterations without progress that end a solve, at the floor and above it.
constexpr int patience_at_floor = 2;
constexpr int patience_if_compensated = 10;
constexpr int patience = 30;
/// Graphs take over if the gain falls by less than this many bits in that many iterations.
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

struct Solver::Parts {
  Workers workers;
  std::optional<Descent> descent;
  std::vector<StepFigures> steps;  ///< Since the restart.
};

double Solver::bytes_per_node(const Terms& terms) {
  // The finest level has 4 arrays, or 6. The others have 4, or 8, and together a third of its nodes in 2D.
  return sizeof(float) * (varies_by_node(terms) ? 6 + 8.0 / 3 : 4 + 4.0 / 3);
}

Solver::Solver(Engine& engine, const Equations& equations, const Medium& medium, const Thresholds& thresholds)
    : engine_(engine),
      equations_(equations),
      parts_(new Parts{{engine.rounds().transport(), engine.domain().dims, engine.precision(),
                        engine.placement().transport.through_self, thresholds},
                       std::nullopt,
                       {}}),
      medium_(medium),
      uses_graphs_(thresholds.starts_with_graphs) {}

Solver::~Solver() = default;

void Solver::build(double mass, double least_mass) {
  least_tie_ = medium_.least + mass * medium_.least_capacity;
  parts_->descent.emplace(parts_->workers, engine_, equations_, mass, std::max(mass, least_mass),
                          uses_graphs_ ? Hierarchy::graphs : Hierarchy::boxes);
  if (needs_graphs()) change_to_graphs();
}

/// What the grid's own levels could hide would then be more than the tolerance, even at the floor.
bool Solver::needs_graphs() const {
  return medium_.greatest / least_tie_ > (engine_.precision() == Precision::f64 ? 1e8 : 1e3);
}

void Solver::change_to_graphs() {
  if (uses_graphs_ || lacked_room_) return;
  uses_graphs_ = parts_->descent->change_to_graphs();
  lacked_room_ = !uses_graphs_;
  if (uses_graphs_) least_eigenvalue_ = 1;
}

void Solver::compensate() {
  parts_->descent->compensate();
  restart();
}

bool Solver::is_compensated() const { return parts_->descent->is_compensated(); }

void Solver::move_anchor(double beyond) { parts_->descent->move_anchor(beyond); }

double Solver::distance_from_anchor() { return parts_->descent->distance_from_anchor(change_); }

void Solver::restart() {
  first_norm_ = lowest_norm_ = norm_ = parts_->descent->restart(first_norm_).norm;
  parts_->steps.clear();
  lowest_log_gain_ = lowest_correction_ = HUGE_VAL;
  idle_iterations_ = 0;
  near_floor_ = owes_step_ = false;
  change_ = 0;
  error_ = norm_ == 0 ? Deviation() : Deviation{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  state_ = State::falling;
  if (norm_ == 0) state_ = State::at_floor;
  if (!std::isfinite(norm_)) state_ = State::overflowed;
}

void Solver::advance() {
  const Residual residual = parts_->descent->advance();
  norm_ = residual.norm;
  near_floor_ = norm_ <= floor_factor * residual.floor;
}

void Solver::iterate() {
  if (owes_step_) advance();
  // The change waits for the next iteration, which a solve that has just ended does not ask for.
  std::vector<StepFigures>& steps = parts_->steps;
  if (!uses_graphs_ && !lacked_room_ && (!near_floor_ || is_compensated()) && steps.size() > trial_iterations &&
      steps.back().log_gain > steps[steps.size() - 1 - trial_iterations].log_gain - least_bits) {
    change_to_graphs();
    const double changed = change_;
    if (uses_graphs_) restart();
    change_ = changed;
  }
  const StepFigures& step = steps.emplace_back(parts_->descent->turn());
  // The estimate is of the field before the step. Once rounding has a say in the step, that may do harm, so it waits
  // until more is asked.
  const bool is_clean = steps.size() == 1 || (step.kept > 0 && step.log_gain < lowest_log_gain_ &&
                                              step.correction.field < lowest_correction_);
  owes_step_ = std::isfinite(step.length) && (near_floor_ || !is_clean);
  estimate_error();
  if (!owes_step_) advance();
  if (norm_ == 0) error_ = {};
  judge();
}

/// The cycle's correction is the error, but for the modes that it shrinks, each by its eigenvalue. The least of those
/// is seen as the iterations go. One that the contrast makes may not be, so the correction must be that much smaller.
void Solver::estimate_error() {
  const StepFigures& last = parts_->steps.back();
  if (last.length > 0 && !near_floor_) least_eigenvalue_ = least_ritz_value(parts_->steps, least_eigenvalue_);
  // At a single node, the error may be twice what the eigenvalue says. A step makes up for that.
  const double factor =
      (owes_step_ ? 2 : 1) * std::max(1 / least_eigenvalue_, uses_graphs_ ? 1 : medium_.greatest / least_tie_);
  const auto& [field, flux, energy] = last.correction;
  change_ = std::max(change_, field);
  // Conjugate gradients keep the correction orthogonal to the first residual. If that lay on one side, the correction
  // there says nothing, and the flux's error falls as the energy does.
  const Deviation& first = parts_->steps.front().correction;
  const double with_energy = first.energy > 0 ? first.flux * std::pow(energy / first.energy, 2) : 0;
  error_ = {factor * field, factor * std::max(flux, with_energy), std::sqrt(factor) * energy};
  if (is_compensated()) return;
  // The cycle gets residuals in f32. Those that rounding leaves in an island that conducts well then hide its net one.
  const double unseen = epsilon_of(Precision::f32) * norm_;
  error_.field += unseen / least_tie_;
  error_.flux += unseen;
}

void Solver::judge() {
  // At a high contrast, the best conductors' rounding fills the norm long before the others have settled.
  const bool lower_norm = norm_ < 0.8 * lowest_norm_;
  const StepFigures& last = parts_->steps.back();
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
