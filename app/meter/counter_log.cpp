#include "app/meter/counter_log.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace exastep {

std::string Energy::text() const { return joules ? fmt::format("{:.5g} J ± {:.2g}", *joules, *uncertainty) : reason; }

bool CounterLog::note(double seconds, double joules) {
  // The step came since the last reading, and no longer ago than the counter's period.
  const double unseen = steps_.empty() ? step_seconds_ : std::min(seconds - last_reading_, step_seconds_);
  last_reading_ = seconds;
  if (!steps_.empty() && joules == steps_.back().joules) return false;
  was_reset_ = was_reset_ || (!steps_.empty() && joules < steps_.back().joules);
  const Step step{seconds - unseen / 2, unseen / 2, joules};
  // A step that was watched for dates the one before it, which a single reading may have found.
  if (!steps_.empty() && step.doubt < step_seconds_ / 4 && steps_.back().doubt > step_seconds_ / 4) {
    Step& last = steps_.back();
    last.seconds = std::clamp(step.seconds - step_seconds_, last.seconds - last.doubt, last.seconds + last.doubt);
    last.doubt = step.doubt;
  }
  steps_.push_back(step);
  // An end of a span needs two steps on either side, and one more may turn out to lie before the next mark.
  constexpr std::size_t kept = 3;
  if (steps_.size() > 2 * kept && steps_[steps_.size() - 2 * kept - 1].seconds > last_mark_) {
    steps_.erase(steps_.end() - kept - 1);
  }
  return true;
}

void CounterLog::begin(double seconds, std::optional<double> watts_before) {
  spans_.push_back({seconds, seconds, watts_before});
  last_mark_ = seconds;
}

void CounterLog::end(double seconds) { spans_.back().to = last_mark_ = seconds; }

double CounterLog::seconds() const {
  double sum = 0;
  for (const Span& span : spans_) sum += span.to - span.from;
  return sum;
}

bool CounterLog::is_complete() const { return !spans_.empty() && first_step_after(spans_.back().to) < steps_.size(); }

std::size_t CounterLog::first_step_after(double seconds) const {
  const auto is_past = [&](const Step& step) { return step.seconds <= seconds; };
  return std::partition_point(steps_.begin(), steps_.end(), is_past) - steps_.begin();
}

double CounterLog::watts_before(std::size_t step) const {
  const Step& from = steps_[step - 1];
  const Step& to = steps_[step];
  return (to.joules - from.joules) / std::max(to.seconds - from.seconds, step_seconds_ / 100);
}

Energy CounterLog::part_before(std::size_t step, double seconds, std::optional<double> likely_watts) const {
  const double watts = watts_before(step);
  const double whole = steps_[step].joules - steps_[step - 1].joules;
  const double least = std::min(watts * seconds, whole);
  // No processor draws more than about ten times its idle power. A long stretch holds work already.
  const bool is_one_step = steps_[step].seconds - steps_[step - 1].seconds < 3 * step_seconds_;
  const double most = std::min((is_one_step ? 10 : 2) * least, whole);
  const double joules = likely_watts ? std::clamp(*likely_watts * seconds, least, most) : (least + most) / 2;
  const double doubt = std::max(steps_[step - 1].doubt, steps_[step].doubt);
  return {joules, std::max(joules - least, most - joules) + doubt * std::max(watts, likely_watts.value_or(0))};
}

Energy CounterLog::energy_of(const Span& span) const {
  const std::size_t first = std::max<std::size_t>(first_step_after(span.from), 1);
  const std::size_t after = first_step_after(span.to);
  if (after <= first) return part_before(first, span.to - span.from, std::nullopt);
  const std::size_t last = after - 1;
  Energy energy{steps_[last].joules - steps_[first].joules, 0};
  if (const Step& before = steps_[first - 1]; span.watts_before) {
    const double whole = steps_[first].joules - before.joules;
    const double lead = std::max(span.from - before.seconds, 0.0);
    energy += {std::max(whole - lead * *span.watts_before, 0.0), (before.doubt + lead / 2) * *span.watts_before};
  } else {
    energy += part_before(first, steps_[first].seconds - span.from,
                          last > first ? std::optional(watts_before(first + 1)) : std::nullopt);
  }
  const bool is_mostly_inside =
      2 * (span.from - steps_[last - 1].seconds) < steps_[last].seconds - steps_[last - 1].seconds;
  energy += part_before(after, span.to - steps_[last].seconds,
                        is_mostly_inside ? std::optional(watts_before(last)) : std::nullopt);
  return energy;
}

Energy CounterLog::energy() const {
  if (was_reset_) return {.reason = "the energy counter was reset during the run"};
  if (steps_.size() < 2 || !is_complete()) return {.reason = "the energy counter does not move"};
  Energy sum{0, 0};
  for (const Span& span : spans_) sum += energy_of(span);
  return sum;
}

Energy CounterLog::steady_energy() const {
  return at_power_between(first_step_after(spans_.back().from), first_step_after(spans_.back().to));
}

Energy CounterLog::rough_energy() const { return at_power_between(0, steps_.size()); }

Energy CounterLog::at_power_between(std::size_t first, std::size_t after) const {
  const Span& span = spans_.back();
  if (was_reset_ || after < first + 2) return {.reason = "the energy counter does not move"};
  const Step& from = steps_[first];
  const Step& to = steps_[after - 1];
  const double seconds = to.seconds - from.seconds;
  const double joules = (to.joules - from.joules) / seconds * (span.to - span.from);
  return {joules, joules * (from.doubt + to.doubt) / seconds};
}

}  // namespace exastep
