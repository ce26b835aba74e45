#include "time/schedule.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace exastep {
namespace {

constexpr double rounding = 4 * epsilon_of(Precision::f64);

/// How far rounding may move the length of a span, as a share of it.
double slack_of(double from, double to) { return std::min(rounding * ((to + from) / (to - from)), 1e-6); }

}  // namespace

double fewest_steps(double from, double to, double longest) {
  // An end of 0.3 is three steps of 0.1, though the quotient may round to more.
  return std::max(1.0, std::ceil((to - from) / longest * (1 - slack_of(from, to))));
}

std::vector<Leg> legs_through(const std::vector<double>& stops, const TimeSpan& time, double longest) {
  std::vector<Leg> legs;
  const auto step_to = [&](double to) {
    const double from = legs.empty() ? time.start : legs.back().to;
    if (to > from) legs.push_back({to, fewest_steps(from, to, longest)});
  };
  for (const double stop : stops) step_to(stop);
  step_to(time.end);
  return legs;
}

std::vector<Leg> legs_resumed(const std::vector<Leg>& legs, double time, Index steps) {
  std::vector<Leg> resumed{{time, static_cast<double>(steps)}};
  double from = 0;
  for (const Leg& leg : legs) {
    const double step = (leg.to - std::exchange(from, leg.to)) / leg.steps;
    if (leg.to > time) resumed.push_back({leg.to, fewest_steps(resumed.back().to, leg.to, step)});
  }
  return resumed;
}

Schedule::Schedule(const std::vector<Leg>& legs, const Place& place, double start) : stretches_{{0, start}} {
  double total = 0;
  for (const Leg& leg : legs) total += leg.steps;
  if (total > most_steps) {
    place.refuse(
        fmt::format("this needs {:.3g} steps of {:.3g}, and the most is {:g}; shorten the time or coarsen the grid",
                    total, (legs.back().to - start) / total, most_steps));
  }
  double length = 0;
  for (const auto& [to, steps] : legs) {
    const auto [first, from, unset] = stretches_.back();
    const double own = (to - from) / steps;
    if (length == 0 || std::abs(own - length) > slack_of(from, to) * own) length = own;
    stretches_.back().length = length;
    stretches_.push_back({first + static_cast<Index>(steps), to, 0});
  }
}

const Schedule::Stretch& Schedule::stretch_of(Index step) const {
  return *std::prev(std::ranges::upper_bound(stretches_, step, {}, &Stretch::first));
}

double Schedule::time_at(Index step) const {
  const Stretch& stretch = stretch_of(step);
  return stretch.from + static_cast<double>(step - stretch.first) * stretch.length;
}

Index Schedule::end_of_leg(Index step) const {
  return step >= steps() ? steps() : std::ranges::upper_bound(stretches_, step, {}, &Stretch::first)->first;
}

Index Schedule::end_of_equal_steps(Index step, Index most) const {
  const Stretch* stretch = &stretch_of(step);
  const double length = stretch->length;
  while (stretch != &stretches_.back() && stretch->first < most && stretch->length == length) ++stretch;
  return std::min(stretch->first, most);
}

Index Schedule::next_of_evenly_spread(Index step, Index count) const {
  if (step >= steps()) return steps();
  const Index legs = std::ssize(stretches_) - 1;
  const Stretch& own = stretch_of(step);
  if (legs >= count) return stretches_[std::min(round_up(&own - stretches_.data() + 1, legs / count), legs)].first;
  const Index end = end_of_leg(step);
  return std::min(own.first + round_up(step - own.first + 1, divide_up(end - own.first, count / legs)), end);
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
