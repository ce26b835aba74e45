#pragma once

#include <numbers>

#include "time/planning/signals.hpp"

namespace exastep {

/// The share of an implicit step that each of its two stages is implicit over.
constexpr double stage_share = 1 - 1 / std::numbers::sqrt2;

/// What a span of time does to one mode, dy/ds = f(s) - decay * y, as s goes from 0 to 1.
struct Propagator {
  double change = 0;  ///< Of y, for each unit that it had. It keeps its digits where 1 + change would not.
  Quadratic gain{};   ///< Of y, for each coefficient of f.

  static Propagator exact(double decay);
  /// In that many equal steps. It takes a time that goes with their logarithm.
  static Propagator in_steps(Scheme scheme, double decay, Index steps);

  /// What y gains over a span of that length in time, with `forcing` as its rate.
  [[nodiscard]] double increment(double y, const Quadratic& forcing, double length) const {
    return change * y + length * (gain[0] * forcing[0] + gain[1] * forcing[1] + gain[2] * forcing[2]);
  }
};

}  // namespace exastep
