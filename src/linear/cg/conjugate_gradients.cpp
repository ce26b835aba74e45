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

Descent::Descent(Workers& workers, Engine& engine, const Equations& equations, double mass, double level_mass,
                 Hierarchy hierarchy)
    : engine_(engine), mass_(mass), finest_(make_finest(workers, engine, equations, level_mass)) {
  for (Piece& piece : level().pieces()) directions_[&piece] = piece.make_array();
  make_cycle(hierarchy);
}

void Descent::make_cycle(Hierarchy hierarchy) {
  const Phase phase("levels");
  cycle_.emplace(level(), finest_.equations, hierarchy, engine_.rounds().may_use_graphs());
}

bool Descent::change_to_graphs() {
  if (!has_room_for_graphs(level())) return false;
  make_cycle(Hierarchy::graphs);
  return true;
}

void Descent::compensate() {
  engine_.group().agree([&] {
    for (Block& block : engine_.blocks()) {
      if (!compensated_) block.send_ambients();
      block.fill(Quantity::spare, block.layout().box, 0);
    }
    engine_.wait_for_devices();
  });
  compensated_ = true;
}

Sums Descent::measure_once() {
  const double rounding_scale = scale_ * finest_.unit * epsilon_of(engine_.precision());
  for_each_block(engine_, level(), [&]<class Real>(Real, const Block& block, const Piece& piece) {
    const System<Real> system = system_of<Real>(block, mass_, compensated_);
    const Box inner = engine_.domain().away_from_walls(piece.owned(), 1);
    level().add(piece, piece.task(Measure<Real, false>{piece.a, system, scale_, rounding_scale, piece.demand}, inner));
    if (!system.terms.open_walls) return;
    for (const Box& wall : subtract(piece.owned(), inner)) {
      level().add(piece, {Measure<Real, true>{piece.a, system, scale_, rounding_scale, piece.demand}, wall, 0, true});
    }
  });
  // The cycle starts before it is known to be needed, so that a CPU does both in one pass.
  cycle_->begin();
  level().flush();
  return level().workers().take_sums();
}

Residual Descent::measure(double expected) {
  const Phase phase("residual");
  if (level().has_halos()) {
    level().flush();
    engine_.exchange_halos();
    if (compensated_) engine_.exchange_halos(Quantity::spare);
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

Residual Descent::restart(double expected) {
  curvature_ = 0;
  return measure(expected);
}

StepFigures Descent::turn() {
  {
    const Phase phase("cycle");
    cycle_->finish();
    for (const auto& [piece, direction] : directions_) {
      level().add(*piece, piece->task(Products{piece->a, piece->demand, piece->correction, direction}, piece->owned()));
    }
    level().flush();
  }
  const auto [z_a_z, p_a_z, r_z, r_p, leaking, largest] = level().workers().take_sums(true);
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
  return {{largest / scale_ / finest_.unit, leaking / scale_, std::sqrt(std::abs(r_z) / finest_.unit) / scale_},
          length_,
          kept * rescaling,
          std::log2(slope * length_) - 2 * std::log2(scale_)};
}

Residual Descent::advance() {
  if (!std::isfinite(curvature_ + length_)) return {HUGE_VAL, 0};

  for_each_block(engine_, level(), [&]<class Real>(Real, const Block& block, const Piece& piece) {
    const Advance<Real> advance{piece.indexing(),
                                indexing_of(block),
                                piece.correction,
                                directions_.at(&piece),
                                reinterpret_cast<Real*>(block.field()),
                                compensated_ ? reinterpret_cast<Real*>(block.spare_field()) : nullptr,
                                static_cast<float>(kept_),
                                length_ / scale_ / finest_.unit};
    level().add(piece, piece.task(advance, piece.owned()));
  });
  return measure(norm_);
}

double Descent::distance_from_anchor(double expected) {
  const double scale = scale_for(expected > 0 && std::isfinite(expected) ? expected : 1);
  for_each_block(engine_, level(), [&]<class Real>(Real, const Block& block, const Piece& piece) {
    const System<Real> system = system_of<Real>(block, mass_);
    level().add(piece,
                piece.task(Compare<Real>{indexing_of(block), system.field, system.anchor, scale}, piece.owned()));
  });
  level().flush();
  return level().workers().take_sums(true)[maximum_slot] / scale;
}

void Descent::move_anchor(double beyond) {
  for_each_block(engine_, level(), [&]<class Real>(Real, const Block& block, const Piece& piece) {
    const MoveAnchor<Real> move{indexing_of(block), reinterpret_cast<const Real*>(block.field()),
                                reinterpret_cast<Real*>(block.spare_field()), static_cast<Real>(beyond)};
    level().add(piece, piece.task(move, piece.owned()));
  });
  level().flush();
  engine_.wait_for_devices();
}

}  // namespace exastep::multigrid
