#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/tune/space.hpp"

namespace exastep::tune {

/// The figures that exastep measures. Users' metrics, and those of a replayed file, have names of their own.
constexpr const char* time_ms = "time_ms";
constexpr const char* energy_j = "energy_j";
constexpr const char* energy_uncertainty_j = "energy_uncertainty_j";
constexpr const char* edp_j_ms = "edp_j_ms";
constexpr const char* power_w = "power_w";
constexpr const char* clock_mhz = "clock_mhz";
constexpr const char* error = "error";

constexpr std::array own_figures{time_ms, energy_j, energy_uncertainty_j, edp_j_ms, power_w, clock_mhz, error};

inline bool is_own_figure(const std::string& name) {
  return std::find(own_figures.begin(), own_figures.end(), name) != own_figures.end();
}

/// Kernel Tuner's names for the parameters that set the GPU.
constexpr const char* clock_parameter = "nvml_gr_clock";
constexpr const char* power_parameter = "nvml_pwr_limit";

/// Named as in T4.
enum class Verdict { correct, compile, runtime, correctness, timeout, constraints };
constexpr std::array<const char*, 6> verdict_names{"correct",     "compile", "runtime",
                                                   "correctness", "timeout", "constraints"};

inline const char* name_of(Verdict verdict) { return verdict_names.at(static_cast<std::size_t>(verdict)); }

/// A name that is unknown counts as a failure at run time.
inline Verdict verdict_named(std::string_view name) {
  const auto* found = std::ranges::find(verdict_names, name);
  return found == verdict_names.end() ? Verdict::runtime : static_cast<Verdict>(found - verdict_names.begin());
}

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
struct Result {
  Verdict verdict = Verdict::correct;
  std::string message{};  ///< Why it failed, or why it has no energy.
  std::map<std::string, double> figures{};
  std::vector<double> times_ms{};  ///< Of each repeat.

  [[nodiscard]] std::optional<double> figure(const std::string& name) const {
    const auto found = figures.find(name);
    return found == figures.end() ? std::nullopt : std::optional(found->second);
  }
};
// NOLINTEND(readability-redundant-member-init)

struct Evaluation {
  Config config;
  Result result;
};

using Evaluations = std::vector<Evaluation>;

}  // namespace exastep::tune
