#include "tools/energy/power_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep::clocks {
namespace {

/// Around the ridge.
constexpr double range_share = 0.1;

struct Level {
  double mhz = 0;
  double watts = 0;
  double weight = 0;
};

/// Points at one clock count as their mean, so the time of a fit does not grow with their number.
std::vector<Level> levels_of(const std::vector<SweepPoint>& points) {
  std::map<double, Level> by_clock;
  for (const SweepPoint& point : points) {
    Level& level = by_clock[std::round(point.clock_mhz / 5)];
    level = {level.mhz + point.clock_mhz, level.watts + point.power_w, level.weight + 1};
  }
  std::vector<Level> levels;
  levels.reserve(by_clock.size());
  for (const auto& [key, sums] : by_clock)
    levels.push_back({sums.mhz / sums.weight, sums.watts / sums.weight, sums.weight});
  return levels;
}

double squared_error(const PowerModel& model, std::span<const Level> levels) {
  double sum = 0;
  for (const Level& level : levels) sum += level.weight * std::pow(model.watts_at(level.mhz) - level.watts, 2);
  return sum;
}

/// With the ridge and the rise given, the rest is a straight line in f v^2.
PowerModel line_through(std::span<const Level> levels, double ridge, double rise) {
  const PowerModel shape{0, 1, ridge, rise, {}};
  double count = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (const auto& [mhz, watts, weight] : levels) {
    const double load = shape.watts_at(mhz);
    count += weight;
    x += weight * load;
    y += weight * watts;
    xx += weight * load * load;
    xy += weight * load * watts;
  }
  const double slope = (count * xy - x * y) / (count * xx - x * x);
  return {(y - slope * x) / count, slope, ridge, rise, {}};
}

/// A scan, then finer ones around its best. The error may have several dips, and kinks.
template <class Make>
PowerModel best_between(double low, double high, std::span<const Level> levels, const Make& make) {
  PowerModel best;
  for (const int steps : {48, 8, 8, 8}) {
    const double step = (high - low) / steps;
    double least = HUGE_VAL;
    double best_at = low;
    for (int i = 0; i <= steps; ++i) {
      const PowerModel model = make(low + i * step);
      if (const double error = squared_error(model, levels); error < least)
        std::tie(least, best, best_at) = std::tuple(error, model, low + i * step);
    }
    low = std::max(low, best_at - step);
    high = std::min(high, best_at + step);
  }
  return best;
}

PowerModel fit_uncapped(std::span<const Level> levels) {
  constexpr double greatest_rise = 0.005;  // Ten times that of an A100.
  return best_between(levels.front().mhz, levels.back().mhz, levels, [&](double ridge) {
    return best_between(0, greatest_rise, levels, [&](double rise) { return line_through(levels, ridge, rise); });
  });
}

/// The highest clocks may all draw the power limit.
PowerModel fit_with_cap(std::span<const Level> levels) {
  const PowerModel free = fit_uncapped(levels);
  std::size_t below = levels.size();
  double sum = 0;
  for (; below > least_clocks && levels[below - 1].watts > 0.98 * levels.back().watts; --below)
    sum += levels[below - 1].watts;
  if (levels.size() - below < 2) return free;
  PowerModel capped = fit_uncapped(levels.first(below));
  capped.cap_w = sum / static_cast<double>(levels.size() - below);
  return squared_error(capped, levels) < squared_error(free, levels) / 2 ? capped : free;
}

}  // namespace

Fit fit_model(const std::vector<SweepPoint>& points, const std::string& source) {
  const std::vector<Level> levels = levels_of(points);
  if (levels.size() < least_clocks) {
    throw InputError(fmt::format("{}: the GPU ran at only {}; the model needs {} or more, from low to high", source,
                                 counted(levels.size(), "distinct clock"), least_clocks));
  }
  Fit fit;
  PowerModel& model = fit.model = fit_with_cap(levels);
  if (model.watts_per_mhz <= 0)
    throw InputError(source + ": the power does not rise with the clock; measure again on an idle GPU");
  // Noise alone bends a straight line a little.
  const PowerModel straight = line_through(levels, levels.back().mhz, 0);
  const double bend = model.watts_at(levels.back().mhz) - straight.watts_at(levels.back().mhz);
  if (!model.cap_w &&
      (bend < 0.01 * levels.back().watts || squared_error(model, levels) > squared_error(straight, levels) / 2)) {
    model = straight;
    fit.warnings.emplace_back("the power rises in a straight line, so the ridge lies at the highest clock or above it");
  } else if (model.ridge_mhz < levels[1].mhz) {
    fit.warnings.emplace_back("the voltage rises from the lowest clock on, so the ridge may lie below it");
  }
  model.ridge_mhz = std::round(model.ridge_mhz);

  for (const SweepPoint& point : points) {
    fit.rms_error_w +=
        std::pow(model.watts_at(point.clock_mhz) - point.power_w, 2) / static_cast<double>(points.size());
    if (point.time_ms && (!fit.least_energy || point.energy_j() < fit.least_energy->energy_j()))
      fit.least_energy = point;
  }
  fit.rms_error_w = std::sqrt(fit.rms_error_w);
  fit.range_mhz = {std::round(std::max(model.ridge_mhz * (1 - range_share), levels.front().mhz)),
                   std::round(std::min(model.ridge_mhz * (1 + range_share), levels.back().mhz))};
  if (fit.rms_error_w > 0.05 * levels.back().watts)
    fit.warnings.emplace_back("the model fits badly; were the points taken with one kernel, on an otherwise idle GPU?");
  if (const auto& best = fit.least_energy;
      best && (best->clock_mhz < fit.range_mhz[0] || best->clock_mhz > fit.range_mhz[1])) {
    fit.warnings.push_back(fmt::format(
        "the least energy was measured at {:.0f} MHz, outside the range; search there too", best->clock_mhz));
  }
  return fit;
}

}  // namespace exastep::clocks
