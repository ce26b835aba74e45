#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

namespace exastep::clocks {

/// P(f) = min(cap, idle + slope f v^2), where the voltage v is 1 up to the ridge and then rises in a straight line.
/// See Schoonhoven et al., "Going green: optimizing GPUs for energy efficiency through model-steered auto-tuning".
struct PowerModel {
  double idle_w = 0;
  double watts_per_mhz = 0;
  double ridge_mhz = 0;
  double rise_per_mhz = 0;
  std::optional<double> cap_w;

  [[nodiscard]] double watts_at(double mhz) const {
    const double voltage = 1 + rise_per_mhz * std::max(mhz - ridge_mhz, 0.0);
    return std::min(idle_w + watts_per_mhz * mhz * voltage * voltage, cap_w.value_or(HUGE_VAL));
  }
};

}  // namespace exastep::clocks
