#include "linear/cg/conjugate_gradients.hpp"

#include <cmath>
#include <utility>

#include "base/phase.hpp"
#include "linear/multigrid/algebraic_levels.hpp"

namespace exastep::multigrid {
namespace {

/// Scaled norms within this factor of 1 keep all sums in the range of f32.
constexpr double scale_margin = 0x1p20;
constexpr int most_exponent = 960;
/// A direction that keeps less of its curvature than this is mostly rounding.
constexpr double least_curvature_share = 1e-4;

double scale_for(double norm) { return std::ldexp(1, -std::clamp(std::ilogb(norm), -most_exponent, most_exponent)); }

}  // namespace

ConjugateGradients::ConjugateGradients(Workers& workers, Model& model, double mass, double level_mass,
                                       Hierarchy hierarchy)
    : model_(model), mass_(mass), has_own_mass_(level_mass == mass), finest_(make_finest(workers, model, level_mass)) {
  for (LevelBlock& fine : level().blocks()) directions_[&fine] = fine.make_array();
  make_cycle(hierarchy);
}

void ConjugateGradients::make_cycle(Hierarchy hierarchy) {
  const Phase phase("levels");
  cycle_.emplace(level(), finest_.equations, hierarchy, model_.field.settings().graphs);
}

bool ConjugateGradients::change_to_algebraic() {
  if (!has_room_for_algebraic(level())) return false;
  make_cycle(Hierarchy::algebraic);
  return true;
}

bool ConjugateGradients::refresh() {
  if (finest_.arrays.empty()) return false;
  const Phase phase("levels");
  describe(model_, finest_, mass_);
  cycle_->refresh();
  return true;
}

void ConjugateGradients::compensate() {
  model_.field.clear_spares();
  compensated_ = true;
}

Sums ConjugateGradients::measure_once() {
  const double rounding_scale = scale_ * finest_.unit * epsilon_of(model_.field.precision());
  for_each_block(model_, level(), [&]<class Real>(Real, const BlockOperator& op, const LevelBlock& fine) {
    const System<Real> system = system_of<Real>(op, mass_, compensated_);
    const auto is_worked_out = [](SlotKind kind) { return kind == SlotKind::per_axis || kind == SlotKind::expression; };
    const bool is_general = std::ranges::any_of(system.signature.slots.values, is_worked_out);
    const Box inner = is_general ? Box{} : model_.field.domain().away_from_boundaries(fine.owned(), 1);
    level().add(fine, fine.task(Measure<Real, false>{fine.a, system, scale_, rounding_scale, fine.rhs}, inner));
    if (!is_general && !system.signature.natural_boundaries) return;
    for (const Box& rest : subtract(fine.owned(), inner)) {
      level().add(fine, {Measure<Real, true>{fine.a, system, scale_, rounding_scale, fine.rhs}, rest, 0, true});
    }
  });
  // The cycle starts before it is known to be needed, so that a CPU does both in one pass.
  cycle_->begin();
  level().flush();
  return level().workers().take_sums();
}

Residual ConjugateGradients::measure(double expected) {
  const Phase phase("residual");
  if (level().has_halos()) {
    level().flush();
    model_.field.exchange_halos();
    if (compensated_) model_.field.exchange_halos(1);
  }
  scale_ = scale_for(expected > 0 && std::isfinite(expected) ? expected : 1);
  // The scale only ever moves one way, so that this ends.
  for (int moved = 0;;) {
    const Sums sums = measure_once();
    const double norm = std::sqrt(sums[0]);
    const double floor = std::sqrt(sums[1]);
    int move = norm < scale_margin ? 0 : -1;
    if (move == 0 && std::max(norm, floor) < 1 / scale_margin) move = 1;
    if (move == 0 || move == -moved || move * std::ilogb(scale_) >= most_exponent) {
      norm_ = norm / scale_;
      return {norm_, floor / scale_};
    }
    moved = move;
    scale_ = norm > 0 && std::isfinite(norm) ? scale_for(norm / scale_) : std::ldexp(scale_, move * 60);
  }
}

Residual ConjugateGradients::restart(double expected) {
  curvature_ = 0;
  return measure(expected);
}

StepFigures ConjugateGradients::turn() {
  {
    const Phase phase("cycle");
    cycle_->finish();
    for (const auto& [fine, direction] : directions_) {
      level().add(*fine, fine->task(Products{fine->a, fine->rhs, fine->correction, direction}, fine->owned()));
    }
    level().flush();
  }
  const auto [z_a_z, p_a_z, r_z, r_p, sunk, largest] = level().workers().take_sums(true);
  // The cycle is not exactly linear in f32, so the direction is made conjugate to the last one explicitly.
  double kept = curvature_ > 0 ? -p_a_z / curvature_ : 0;
  // Without rounding, that is the ratio of r z to the last. Where the field's rounding has swallowed a step, it may be
  // anything, and would spoil the nodes that weigh too little in the energy for the length to notice.
  const double rescaling = std::exchange(last_scale_, scale_) / scale_;
  if (kept < 0 || kept * last_r_z_ > 4 * r_z * rescaling) kept = 0;
  last_r_z_ = r_z;
  if (z_a_z + kept * p_a_z < least_curvature_share * z_a_z) kept = 0;
  curvature_ = z_a_z + kept * p_a_z;
  const double slope = r_z + kept * r_p;
  kept_ = kept;
  length_ = curvature_ > 0 ? slope / curvature_ : 0;
  return {{largest / scale_ / finest_.unit, sunk / scale_, std::sqrt(std::abs(r_z) / finest_.unit) / scale_},
          length_,
          kept * rescaling,
          std::log2(slope * length_) - 2 * std::log2(scale_)};
}

Residual ConjugateGradients::advance() {
  if (!std::isfinite(curvature_ + length_)) return {HUGE_VAL, 0};

  for_each_block(model_, level(), [&]<class Real>(Real, const BlockOperator& op, const LevelBlock& fine) {
    const Advance<Real> advance{fine.indexing(),
                                indexing_of(op),
                                fine.correction,
                                directions_.at(&fine),
                                op.block().field().data<Real>(),
                                compensated_ ? op.block().spare().data<Real>() : nullptr,
                                static_cast<float>(kept_),
                                length_ / scale_ / finest_.unit};
    level().add(fine, fine.task(advance, fine.owned()));
  });
  return measure(norm_);
}

double ConjugateGradients::distance_from_anchor(double expected) {
  const double scale = scale_for(expected > 0 && std::isfinite(expected) ? expected : 1);
  for_each_block(model_, level(), [&]<class Real>(Real, const BlockOperator& op, const LevelBlock& fine) {
    const System<Real> system = system_of<Real>(op, mass_);
    level().add(fine, fine.task(Compare<Real>{indexing_of(op), system.field, system.anchor, scale}, fine.owned()));
  });
  level().flush();
  return level().workers().take_sums(true)[maximum_slot] / scale;
}

void ConjugateGradients::move_anchor(double beyond) {
  for_each_block(model_, level(), [&]<class Real>(Real, const BlockOperator& op, const LevelBlock& fine) {
    const MoveAnchor<Real> move{indexing_of(op), op.block().field().data<Real>(), op.block().spare().data<Real>(),
                                static_cast<Real>(beyond)};
    level().add(fine, fine.task(move, fine.owned()));
  });
  level().flush();
  model_.field.wait_for_devices();
}

}  // namespace exastep::multigrid
