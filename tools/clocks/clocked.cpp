#include "tools/clocks/clocked.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/clocks/sweep.hpp"

namespace exastep::clocks {
namespace {

void keep_within(tune::Spec& spec, const char* name, double low, double high, const std::vector<int>& offered) {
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

void search_clocks_within(const Fit& fit, const ClockDevice& device, tune::Spec& spec) {
  constexpr std::size_t clocks = 10;
  const auto [low, high] = fit.range_mhz;
  keep_within(spec, tune::clock_parameter, low, high, spread_of(device.supported_mhz(), low, high, clocks));
}

void search_power_within(const Fit& fit, const ClockDevice& device, tune::Spec& spec) {
  constexpr int steps = 4;
  const auto [least, most] = device.power_limits();
  const auto watts_at = [&, least = std::ceil(least), most = std::floor(most)](double mhz) {
    return std::clamp(std::round(fit.model.watts_at(mhz)), least, most);
  };
  const double low = watts_at(fit.range_mhz[0]);
  const double high = watts_at(fit.range_mhz[1]);
  std::vector<int> limits;
  for (int i = 0; i <= steps; ++i) limits.push_back(static_cast<int>(std::lround(low + (high - low) * i / steps)));
  keep_within(spec, tune::power_parameter, low, high, limits);
}

void check_settings(const tune::Spec& spec, const ClockDevice& device) {
  for (const auto& [name, values] : spec.parameters) {
    if (!tune::is_setting(name)) continue;
    const bool is_clock = name == tune::clock_parameter;
    const double least = is_clock ? device.supported_mhz().front() : device.power_limits().least_watts;
    const double most = is_clock ? device.supported_mhz().back() : device.power_limits().most_watts;
    for (const Value& value : values) {
      if (number_of(value) >= least && number_of(value) <= most) continue;
      Place{spec.path.string()}.refuse(
          fmt::format("{} = {} is beyond this GPU; give from {} to {}", name, *number_of(value), least, most));
    }
  }
}

tune::Result Clocked::evaluate(std::span<const tune::Config> next) {
  const Facts values = space_.values_of(next.front());
  const auto mhz = number_of(value_of(values, tune::clock_parameter));
  guard_.apply(mhz ? std::optional(static_cast<int>(std::lround(*mhz))) : std::nullopt,
               number_of(value_of(values, tune::power_parameter)));
  return inner_.evaluate(next);
}

}  // namespace exastep::clocks
