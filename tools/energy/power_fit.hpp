#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "tools/results/power_model.hpp"

namespace exastep::clocks {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// One kernel at one clock.
struct SweepPoint {
  double clock_mhz;  ///< As observed.
  double power_w;
  std::optional<double> time_ms{};
  std::optional<double> asked_mhz{};

  [[nodiscard]] std::optional<double> energy_j() const {
    return time_ms ? std::optional(power_w * *time_ms / 1e3) : std::nullopt;
  }
};
// NOLINTEND(readability-redundant-member-init)

struct Fit {
  PowerModel model;
  double rms_error_w = 0;
  std::array<double, 2> range_mhz{};  ///< Worth searching.
  std::optional<SweepPoint> least_energy;
  std::vector<std::string> warnings;
};

constexpr std::size_t least_clocks = 5;

/// Least squares. Throws InputError, which starts with `source`, if the points do not determine the model.
Fit fit_model(const std::vector<SweepPoint>& points, const std::string& source);

}  // namespace exastep::clocks
