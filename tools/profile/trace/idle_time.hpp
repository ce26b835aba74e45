#pragma once

#include "tools/profile/trace/host.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

/// Finds the cause of each stretch in which a GPU did nothing, from what the host was doing then. Only time that recurs
/// counts: that of loading code does not, and between the same two kernels no stretch counts for more than the third
/// longest. `work` is the GPU's, in order of its starts.
std::array<Loss, cause_count> explain_idle_time(const Intervals& idle, const Events& work, const Host& host);

/// The part of `exposed` that costs nothing, because the host never waited for it and the GPU caught up with the host
/// afterwards. Without that work the GPU would only have idled for longer.
Intervals overtaken_by_host(const Intervals& exposed, const Intervals& idle, const Events& work, const Host& host);

}  // namespace exastep::profile::trace
