#pragma once

#include "tools/profile/finding.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

struct Verdict {
  double whole_ns = 0;  ///< What the savings are parts of.
  Findings findings;    ///< Ranked.
  std::map<std::string, Findings> of_kernels;
};

/// From the busiest GPU's timeline, since the others wait for it; without a timeline, from the totals.
Verdict judge(const Summary& summary);

/// The rules for totals alone, which can only bound what a timeline would show.
Findings judge_totals(const Summary& summary, double& whole_ns);

/// Names a rule and gives its advice.
Finding finding_of(Cause cause, double saving_ns, Facts evidence, std::string text);

}  // namespace exastep::profile::trace
