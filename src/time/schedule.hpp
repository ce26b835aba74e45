#pragma once

#include "equation/problem.hpp"

namespace exastep {

constexpr double most_steps = 1e15;

/// Equal steps up to a time.
struct Leg {
  double to = 0;
  double steps = 0;  ///< A whole number, which may be too large for an index.
};

/// How many equal steps of at most `longest` lead from one time to a later one.
double fewest_steps(double from, double to, double longest);

/// Legs that end on each of the rising `stops` and on the end, with as few steps as `longest` allows.
std::vector<Leg> legs_through(const std::vector<double>& stops, const TimeSpan& time, double longest);

/// The legs of a run that has reached `time` in that many steps. Later steps are no longer than those of `legs`.
std::vector<Leg> legs_resumed(const std::vector<Leg>& legs, double time, Index steps);

/// A time, as the steps that are done by then and the share of the next one.
struct Moment {
  Index step = 0;
  double share = 0;
};

/// When each time step starts and how long it is, whatever the scheme.
class Schedule {
 public:
  /// Throws InputError, at `place`, if the steps are too many.
  Schedule(const std::vector<Leg>& legs, const Place& place, double start = 0);

  [[nodiscard]] Index steps() const { return stretches_.back().first; }
  /// After that many steps.
  [[nodiscard]] double time_at(Index step) const;
  /// Lengths that would differ by rounding alone are the same number. After the last step it is 0.
  [[nodiscard]] double length_of(Index step) const { return stretch_of(step).length; }
  [[nodiscard]] double longest() const;
  /// The first of about `count` marks after a step. They are spread evenly over the legs, and over the steps of each.
  [[nodiscard]] Index next_of_evenly_spread(Index step, Index count) const;
  /// The steps that are done when the leg of this one ends.
  [[nodiscard]] Index end_of_leg(Index step) const;
  /// The steps that are done when those of this one's length end, in its leg or a later one; or `most`.
  [[nodiscard]] Index end_of_equal_steps(Index step, Index most) const;
  /// A time within rounding of a step's end is at that end.
  [[nodiscard]] Moment moment_of(double time) const;

 private:
  struct Stretch {
    Index first = 0;
    double from = 0;
    double length = 0;
  };

  [[nodiscard]] const Stretch& stretch_of(Index step) const;

  std::vector<Stretch> stretches_;  ///< The last one starts at the end, and has no steps.
};

}  // namespace exastep
