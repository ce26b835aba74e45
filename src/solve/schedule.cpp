#include "solve/schedule.hpp"

#include <fmt/format.h>

#include <cmath>

namespace exastep {
namespace {

constexpr double most_steps = 1e15;

constexpr double rounding = 4 * epsilon_of(Precision::f64);

}  // namespace

Schedule::Schedule(const TimeSpan& time, double longest, const std::vector<double>& stops) {
  if (time.end / longest > most_steps) {
    time.end_place.refuse(
        fmt::format("this needs {:.3g} steps of {:.3g}, and the most is {:g}; shorten the time or coarsen the grid",
                    time.end / longest, longest, most_steps));
  }
  double length = 0;
  const auto step_to = [&](double to) {
    const auto [first, from, unset] = stretches_.back();
    if (to <= from) return;
    // An end of 0.3 is three steps of 0.1, though the quotient may round to more.
    const double slack = rounding * ((to + from) / (to - from));
    const double steps = std::max(1.0, std::ceil((to - from) / longest * (1 - slack)));
    const double own = (to - from) / steps;
    if (length == 0 || std::abs(own - length) > slack * own) length = own;
    stretches_.back().length = length;
    stretches_.push_back({first + static_cast<Index>(steps), to, 0});
  };
  for (const double stop : stops) step_to(stop);
  step_to(time.end);
}

const Schedule::Stretch& Schedule::stretch_of(Index step) const {
  return *std::prev(std::ranges::upper_bound(stretches_, step, {}, &Stretch::first));
}

double Schedule::time_at(Index step) const {
  const Stretch& stretch = stretch_of(step);
  return stretch.from + static_cast<double>(step - stretch.first) * stretch.length;
}

double Schedule::longest() const { return std::ranges::max(stretches_, {}, &Stretch::length).length; }

Moment Schedule::moment_of(double time) const {
  const Stretch& stretch = *std::prev(std::ranges::upper_bound(stretches_, time, {}, &Stretch::from));
  if (time == stretch.from || stretch.length == 0) return {stretch.first};
  const double steps = (time - stretch.from) / stretch.length;
  const Index nearest = stretch.first + std::llround(steps);
  if (std::abs(time_at(nearest) - time) <= 2 * rounding * time) return {nearest};
  return {stretch.first + static_cast<Index>(steps), steps - std::floor(steps)};
}

}  // namespace exastep
