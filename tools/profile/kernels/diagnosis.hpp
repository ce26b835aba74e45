#pragma once

#include "tools/profile/kernels/counters.hpp"

namespace exastep::profile::ncu {

/// A launch's place under the roofs of DRAM and of the arithmetic that it uses most, at the clocks of that launch.
struct Roofline {
  const char* arithmetic;  ///< "f32", "f64" or "tensor".
  double gflop_s;
  double peak_gflop_s;
  double dram_gb_s;
  double peak_dram_gb_s;
  bool estimated;  ///< From the whole percentage that the details page quotes.

  [[nodiscard]] double flop_per_byte() const { return gflop_s / dram_gb_s; }
  [[nodiscard]] double roof_gflop_s() const;
};

/// Nothing if it does no such arithmetic, moves no bytes, or the export lacks the figures.
std::optional<Roofline> place_on_roofline(const Counters& launch, std::string_view capability);

struct Diagnosis {
  Findings findings;  ///< Ranked. Their savings are unknown if the duration is.
  bool at_limit = false;
  std::vector<std::string> unjudged;  ///< The rules whose figures the export lacks.
  std::optional<Roofline> roofline;
};

Diagnosis diagnose(const KernelLaunch& launch);

}  // namespace exastep::profile::ncu
