#pragma once

#include "tools/profile/kernels/roofline.hpp"

namespace exastep::profile::ncu {

struct Diagnosis {
  Findings findings;  ///< Ranked. Their savings are unknown if the duration is.
  bool at_limit = false;
  std::vector<std::string> unjudged;  ///< The rules whose figures the export lacks.
  std::optional<Roofline> roofline;
};

Diagnosis diagnose(const KernelLaunch& launch);

}  // namespace exastep::profile::ncu
