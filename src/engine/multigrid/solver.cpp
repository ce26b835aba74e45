#include "engine/multigrid/solver.hpp"

#include <cmath>

#include "engine/multigrid/descent.hpp"

namespace exastep::multigrid {
namespace {

/// Iterations without progress that end a solve, at the floor and above it.
constexpr int patience_at_floor = 2;
constexpr int patience = 30;
/// Graphs take over if the gain falls by less than this many bits in that many iterations.
constexpr double least_bits = 5;
constexpr std::size_t trial_iterations = 8;

}  // namespace

struct Solver::Parts {
  Workers workers;
  std::optional<Descent> descent;
};

double Solver::bytes_per_node(const Terms& terms) {
  // The finest level has 4 arrays, or 6. The others have 4, or 8, and together a third of its nodes in 2D.
  return sizeof(float) * (varies_by_node(terms) ? 6 + 8.0 / 3 : 4 + 4.0 / 3);
}

Solver::Solver(Engine& engine, const Equations& equations, const Thresholds& thresholds)
    : engine_(engine),
      equations_(equations),
      parts_(new Parts{{engine.rounds().transport(), engine.domain().dims, engine.precision(),
                        engine.placement().transport.through_self, thresholds},
                       std::nullopt}),
      uses_graphs_(thresholds.starts_with_graphs) {}

Solver::~Solver() = default;

void Solver::build(double mass) {
  parts_->descent.emplace(parts_->workers, engine_, equations_, mass,
                          uses_graphs_ ? Hierarchy::graphs : Hierarchy::boxes);
}

void Solver::move_anchor(double beyond) { parts_->descent->move_anchor(beyond); }

void Solver::restart() {
  first_norm_ = lowest_norm_ = norm_ = parts_->descent->restart(first_norm_).norm;
  log_gains_.clear();
  lowest_log_gain_ = HUGE_VAL;
  idle_iterations_ = 0;
  state_ = std::isfinite(norm_) ? State::falling : State::overflowed;
}

void Solver::iterate() {
  // The change waits for the next iteration, which a solve that has just ended does not ask for.
  const std::size_t done = log_gains_.size();
  if (!uses_graphs_ && !lacked_room_ && !near_floor_ && done > trial_iterations &&
      log_gains_.back() > log_gains_[done - 1 - trial_iterations] - least_bits) {
    uses_graphs_ = parts_->descent->change_to_graphs();
    lacked_room_ = !uses_graphs_;
    if (uses_graphs_) restart();
  }
  const Residual residual = parts_->descent->step();
  norm_ = residual.norm;
  near_floor_ = norm_ <= floor_factor * residual.floor;
  log_gains_.push_back(parts_->descent->log_gain());
  judge();
}

void Solver::judge() {
  // At a high contrast, the best conductors' rounding fills the norm long before the others have settled.
  const bool lower_norm = norm_ < 0.8 * lowest_norm_;
  const bool lower_gain = log_gains_.back() < lowest_log_gain_ - 0.5;
  if (lower_norm) lowest_norm_ = norm_;
  if (lower_gain) lowest_log_gain_ = log_gains_.back();
  idle_iterations_ = lower_norm || lower_gain ? 0 : idle_iterations_ + 1;
  if (!std::isfinite(norm_)) {
    state_ = State::overflowed;
  } else if (norm_ == 0 || (near_floor_ && idle_iterations_ >= patience_at_floor)) {
    state_ = State::at_floor;
  } else if (idle_iterations_ >= patience) {
    state_ = State::stalled;
  }
}

}  // namespace exastep::multigrid
