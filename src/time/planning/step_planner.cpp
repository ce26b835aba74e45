#include "time/planning/step_planner.hpp"

#include <cmath>

#include "expr/interval.hpp"

namespace exastep {
namespace {

/// The errors of the modes add up to this many times the largest, at most. The promise's property test holds it so.
constexpr double mode_overlap = 3;
/// The share of the tolerance that the largest aims at.
constexpr double aim = 0.25;
/// The heat that data puts in must be five times as exact as the field, but it is a single mode's.
constexpr double heat_weight = 5 / mode_overlap;
/// After this many of its own time constants, a mode has forgotten its start.
constexpr double forgetting = 10;

bool changes_modes(const Signals& datum) { return datum.kind == Signals::Kind::transfer; }

}  // namespace

double StepPlan::steps() const {
  double total = 0;
  for (const Leg& leg : legs) total += leg.steps;
  return total;
}

StepPlanner::StepPlanner(const std::vector<Signals>& data, const std::vector<double>& outputs, double end,
                         double fastest_rate, double start)
    : start_(start), rates_{0} {
  if (end == start) return;
  cut_spans(data, outputs, end);
  double shortest = end;
  for (const Span& span : spans_) shortest = std::min(shortest, span.to - span.from);
  // A faster mode only follows the data, in steps of any length.
  double rate = std::min(fastest_rate, 1e3 / shortest);
  while (rate > 0) {
    rates_.push_back(rate);
    rate = rate * (end - start) < 0.1 ? 0 : rate / 2;
  }
  // The first signal stands for the starting field and for all that does not change.
  for (Span& span : spans_) span.forcing = {{1, 0, 0}};
  weigh({Signals::Kind::heat, {}, {{{1, 0, 0}}}, end - start}, 0);
  for (const Signals& datum : data) {
    const std::size_t first = weights_.size();
    add_forcing(datum);
    weigh(datum, first);
  }
}

void StepPlanner::cut_spans(const std::vector<Signals>& data, const std::vector<double>& outputs, double end) {
  std::vector<double> times = outputs;
  times.insert(times.end(), {start_, end});
  for (const Signals& datum : data) times.insert(times.end(), datum.times.begin(), datum.times.end());
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  // Once a transfer has fallen, an error that would have decayed may stay for good.
  const bool always = std::ranges::any_of(data, changes_modes);
  for (std::size_t i = 1; i < times.size(); ++i) {
    const auto next = std::ranges::lower_bound(outputs, times[i]);
    const double next_output = next == outputs.end() ? end : *next;
    spans_.push_back({times[i - 1], times[i], always ? times[i] : next_output, {}});
  }
}

/// Each signal loses its mean, which the first signal stands for. So an offset hides no change.
void StepPlanner::add_forcing(const Signals& datum) {
  for (std::size_t signal = 0; signal < datum.pieces.front().size(); ++signal) {
    const double start = datum.pieces.front()[signal][0];
    double mean = 0;
    for (std::size_t piece = 0; piece < datum.pieces.size(); ++piece) {
      const Quadratic& curve = datum.pieces[piece][signal];
      mean += (datum.times[piece + 1] - datum.times[piece]) * (curve[0] - start + curve[1] / 2 + curve[2] / 3);
    }
    mean = start + mean / (datum.times.back() - start_);
    std::size_t piece = 0;
    for (Span& span : spans_) {
      if (span.from == datum.times[piece + 1]) ++piece;
      const double from = datum.times[piece];
      const double length = datum.times[piece + 1] - from;
      Quadratic curve = datum.pieces[piece][signal];
      curve[0] -= mean;
      span.forcing.push_back(part_of(curve, (span.from - from) / length, (span.to - from) / length));
    }
  }
}

/// An error counts by the range that its mode covers under the datum's signals, and in a flux by that of its slope.
void StepPlanner::weigh(const Signals& datum, std::size_t first_signal) {
  constexpr int parts = 4;
  const std::size_t count = datum.pieces.front().size();
  const double duration = spans_.back().to - start_;
  weights_.resize(first_signal + count, std::vector<Weight>(rates_.size()));
  for (std::size_t mode = 0; mode < rates_.size(); ++mode) {
    const double rate = rates_[mode];
    std::vector<double> values(count);
    std::vector<Interval> ranges(count);
    double amplitude = 0;
    double steepest = 0;
    for (const Span& span : spans_) {
      const double length = (span.to - span.from) / parts;
      const Propagator exact = Propagator::exact(rate * length);
      for (std::size_t i = 0; i < count * parts; ++i) {
        const double done = static_cast<double>(i % parts) / parts;
        const Quadratic forcing = part_of(span.forcing[first_signal + i / parts], done, done + 1.0 / parts);
        double& value = values[i / parts];
        amplitude = std::max(amplitude, std::abs(forcing[0]));
        if (rate * (std::lerp(span.from, span.to, done) - start_) > forgetting)
          steepest = std::max(steepest, std::abs(forcing[0] - rate * value));
        value += exact.increment(value, forcing, length);
        ranges[i / parts] = hull(ranges[i / parts], value);
      }
    }
    // What the samples' rounding alone would cause.
    const double noise = 1e-10 * datum.gross / std::max(1.0, rate * duration);
    double range = std::max(noise, std::numeric_limits<double>::min());
    for (std::size_t signal = 1; signal < count; ++signal) range = std::max(range, ranges[signal].width());
    for (std::size_t signal = 0; signal < count; ++signal) {
      Weight& weight = weights_[first_signal + signal][mode];
      weight.of_value = 1 / std::max(range, ranges[signal].width());
      // A transfer that doubles may change the field by its whole range, however much more it does at other times.
      if (datum.kind == Signals::Kind::log_transfer) weight.of_value *= std::max(1.0, amplitude);
      if (datum.kind == Signals::Kind::level) {
        if (amplitude > 0) weight.of_flux = rate / std::max({steepest, 1e-6 * amplitude, rate * noise}) / mode_overlap;
      } else if (mode == 0 && signal == 0 && datum.gross > 0) {
        weight.of_value = std::max(weight.of_value, heat_weight / datum.gross);
      }
    }
  }
}

double StepPlanner::weight_at(std::size_t signal, std::size_t mode, double time) const {
  const Weight& weight = weights_[signal][mode];
  return std::max(weight.of_value, rates_[mode] * (time - start_) > 2 * forgetting ? weight.of_flux : 0);
}

/// Gives each span the fewest steps whose own error, as it will be when it is judged, is at most `allowed`.
StepPlan StepPlanner::try_plan(Scheme scheme, double longest, double allowed) const {
  const std::size_t modes = rates_.size();
  // By signal, then by mode.
  std::vector<double> values(weights_.size() * modes);
  std::vector<double> errors(values.size());
  std::vector<double> new_errors(values.size());
  std::vector<Propagator> exact(modes);
  std::vector<double> surviving(modes);
  StepPlan plan{scheme, {}};
  double last_step = HUGE_VAL;
  for (const Span& span : spans_) {
    const double length = span.to - span.from;
    for (std::size_t mode = 0; mode < modes; ++mode) {
      exact[mode] = Propagator::exact(rates_[mode] * length);
      surviving[mode] = std::exp(-rates_[mode] * (span.judged_at - span.to));
    }
    const auto error_of = [&](double steps) {
      double largest = 0;
      for (std::size_t mode = 0; mode < modes; ++mode) {
        const Propagator stepped = Propagator::in_steps(scheme, rates_[mode] * length, static_cast<Index>(steps));
        for (std::size_t signal = 0, i = mode; signal < weights_.size(); ++signal, i += modes) {
          new_errors[i] = stepped.increment(values[i], span.forcing[signal], length) -
                          exact[mode].increment(values[i], span.forcing[signal], length);
          largest =
              std::max(largest, std::abs(new_errors[i]) * surviving[mode] * weight_at(signal, mode, span.judged_at));
        }
      }
      return largest;
    };
    double steps = fewest_steps(span.from, span.to, longest);
    for (double error = 0; steps <= most_steps && (error = error_of(steps)) > allowed;) {
      const double wanted = scheme == Scheme::implicit ? std::sqrt(error / allowed) : error / allowed;
      steps = std::max(steps + 1, std::ceil(steps * std::min(wanted, 2.0)));
    }
    if (steps > most_steps) return {scheme, {{spans_.back().to, steps}}, HUGE_VAL};
    // A new length costs new levels or new graphs, so a few more steps of the last one are cheaper.
    if (const double same = std::round(length / last_step);
        same > steps && same <= 1.3 * steps + 1 && std::abs(same * last_step - length) < 1e-9 * length) {
      steps = same;
      static_cast<void>(error_of(steps));
    }
    last_step = length / steps;
    plan.legs.push_back({span.to, steps});
    for (std::size_t mode = 0; mode < modes; ++mode) {
      for (std::size_t signal = 0, i = mode; signal < weights_.size(); ++signal, i += modes) {
        values[i] += exact[mode].increment(values[i], span.forcing[signal], length) + new_errors[i];
        errors[i] += exact[mode].change * errors[i] + new_errors[i];
        if (span.to != span.judged_at) continue;
        plan.error = std::max(plan.error, mode_overlap * std::abs(errors[i]) * weight_at(signal, mode, span.to));
      }
    }
  }
  return plan;
}

StepPlan StepPlanner::plan(Scheme scheme, double longest, double tolerance) const {
  const double target = aim * tolerance;
  for (double allowed = target;;) {
    StepPlan found = try_plan(scheme, longest, allowed);
    const double largest = found.error / mode_overlap;
    if (largest <= target * (1 + 1e-6) || std::isinf(largest)) return found;
    allowed *= std::min(0.8, target / largest);
  }
}

}  // namespace exastep
