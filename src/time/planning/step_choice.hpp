#pragma once

#include "analysis/system_properties.hpp"
#include "time/planning/step_planner.hpp"

namespace exastep {

/// At the limit itself, the checkerboard mode would never decay.
constexpr double default_share_of_limit = 0.9;

/// For a problem that gives no step. Without a `scheme`, it takes the one that costs less, and explicit steps only if
/// they are at most `most_explicit`. The costs are the same for every machine, so that the result is too.
StepPlan choose_steps(const Problem& problem, Precision precision, const std::vector<Signals>& data,
                      const StepLimits& limits, std::optional<Scheme> scheme, double most_explicit = HUGE_VAL);

/// For a problem that gives its step. Implicit steps end on the output times.
StepPlan given_steps(const Problem& problem, Scheme scheme);

}  // namespace exastep
