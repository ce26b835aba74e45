#include "tools/tune/clock_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/tune/clock_sweep.hpp"

namespace exastep::tune {
namespace {

void keep_within(Spec& spec, const char* name, double low, double high, const std::vector<int>& offered) {
  const Place place{spec.path.string()};
  const auto own =
      std::find_if(spec.parameters.begin(), spec.parameters.end(), [&](const auto& each) { return each.name == name; });
  if (own == spec.parameters.end()) {
    std::vector<Value> values(offered.size());
    std::transform(offered.begin(), offered.end(), values.begin(), [](int value) { return std::int64_t{value}; });
    spec.add_parameter({name, values}, place);
    return;
  }
  std::erase_if(own->values, [&](const Value& value) { return number_of(value) < low || number_of(value) > high; });
  if (own->values.empty())
    place.refuse(fmt::format("no value of {} lies from {:.0f} to {:.0f}; list some, or leave it out", name, low, high));
}

}  // namespace

void search_clocks_within(const clocks::Fit& fit, const clocks::ClockDevice& device, Spec& spec) {
  constexpr std::size_t clocks = 10;
  const auto [low, high] = fit.range_mhz;
  keep_within(spec, clock_parameter, low, high, spread_of(device.supported_mhz(), low, high, clocks));
}

void search_power_within(const clocks::Fit& fit, const clocks::ClockDevice& device, Spec& spec) {
  constexpr int steps = 4;
  const auto [least, most] = device.power_limits();
  const auto watts_at = [&, least = std::ceil(least), most = std::floor(most)](double mhz) {
    return std::clamp(std::round(fit.model.watts_at(mhz)), least, most);
  };
  const double low = watts_at(fit.range_mhz[0]);
  const double high = watts_at(fit.range_mhz[1]);
  std::vector<int> limits;
  for (int i = 0; i <= steps; ++i) limits.push_back(static_cast<int>(std::lround(low + (high - low) * i / steps)));
  keep_within(spec, power_parameter, low, high, limits);
}

void check_settings(const Spec& spec, const clocks::ClockDevice& device) {
  for (const auto& [name, values] : spec.parameters) {
    if (!is_setting(name)) continue;
    const bool is_clock = name == clock_parameter;
    const double least = is_clock ? device.supported_mhz().front() : device.power_limits().least_watts;
    const double most = is_clock ? device.supported_mhz().back() : device.power_limits().most_watts;
    for (const Value& value : values) {
      if (number_of(value) >= least && number_of(value) <= most) continue;
      Place{spec.path.string()}.refuse(
          fmt::format("{} = {} is beyond this GPU; give from {} to {}", name, *number_of(value), least, most));
    }
  }
}

Result ClockSettingEvaluator::evaluate(std::span<const Config> next) {
  const Facts values = space_.values_of(next.front());
  const auto mhz = number_of(value_of(values, clock_parameter));
  guard_.apply(mhz ? std::optional(static_cast<int>(std::lround(*mhz))) : std::nullopt,
               number_of(value_of(values, power_parameter)));
  return inner_.evaluate(next);
}

}  // namespace exastep::tune
