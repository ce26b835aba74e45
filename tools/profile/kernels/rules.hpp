// Each rule looks at one launch. Until `diagnose` scales it, a finding's saving is a share of the launch's time.
#pragma once

#include "tools/profile/kernels/reading.hpp"

namespace exastep::profile::ncu {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
/// `judged` is false if the export lacks the rule's figures, so that its silence means nothing.
struct Verdict {
  bool judged = true;
  std::optional<Finding> finding{};
};
// NOLINTEND(readability-redundant-member-init)

inline Verdict unjudged() { return {false}; }

/// `diagnose` fills in the rule's name.
inline Verdict found(double saving, Facts evidence, std::string cause, std::string advice) {
  return {true, Finding{"", saving, std::move(evidence), std::move(cause), std::move(advice)}};
}

// Work that need not be done: rules_waste.cpp.
Verdict atomic_contention(const Reading& launch);
Verdict uncoalesced_access(const Reading& launch);
Verdict bank_conflicts(const Reading& launch);
Verdict spills(const Reading& launch);
Verdict divergence(const Reading& launch);

// Too little work at a time: rules_parallelism.cpp.
Verdict small_grid(const Reading& launch);
Verdict tail_wave(const Reading& launch);
Verdict occupancy(const Reading& launch);
Verdict narrow_loads(const Reading& launch);
Verdict barrier_stalls(const Reading& launch);

// What the kernel as a whole is bound by: rules_bounds.cpp.
Verdict latency_bound(const Reading& launch);
/// Whether any unit is saturated.
bool is_at_limit(const Reading& launch);
/// Memory bound or compute bound, by the busiest unit. Nothing if none is even moderately busy.
std::optional<Finding> nearest_limit(const Reading& launch);

}  // namespace exastep::profile::ncu
