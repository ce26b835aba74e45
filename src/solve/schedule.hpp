#pragma once

#include "problem/problem.hpp"

namespace exastep {

/// A time, as the steps that are done by then and the share of the next one.
struct Moment {
  Index step = 0;
  double share = 0;
};

/// When each time step starts and how long it is, whatever the scheme.
class Schedule {
 public:
  /// Steps end on each of the rising `stops` and on the end. Between two of those they are equal, and as few as
  /// `longest` allows. Throws InputError if they are too many.
  Schedule(const TimeSpan& time, double longest, const std::vector<double>& stops);

  [[nodiscard]] Index steps() const { return stretches_.back().first; }
  /// After that many steps.
  [[nodiscard]] double time_at(Index step) const;
  /// Lengths that would differ by rounding alone are the same number. After the last step it is 0.
  [[nodiscard]] double length_of(Index step) const { return stretch_of(step).length; }
  [[nodiscard]] double longest() const;
  /// A time within rounding of a step's end is at that end.
  [[nodiscard]] Moment moment_of(double time) const;

 private:
  struct Stretch {
    Index first = 0;
    double from = 0;
    double length = 0;
  };

  [[nodiscard]] const Stretch& stretch_of(Index step) const;

  std::vector<Stretch> stretches_{{}};  ///< The last one starts at the end, and has no steps.
};

}  // namespace exastep
