#pragma once

#include "profile/trace/host.hpp"
#include "profile/trace/summary.hpp"

namespace exastep::profile::trace {

/// Finds the cause of each stretch in which a GPU did nothing, from what the host was doing then. Only time that recurs
/// counts: that of loading code does not, and between the same two kernels no stretch counts for more than the third
/// longest. `work` is the GPU's, in order of its starts.
std::array<Loss, cause_count> explain_idle_time(const Intervals& idle, const Events& work, const Host& host);

}  // namespace exastep::profile::trace
