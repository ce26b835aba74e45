// Chooses the part of a trace that the rules judge. `work` is one GPU's, in order of its starts.
#pragma once

#include "tools/profile/trace/host.hpp"

namespace exastep::profile::trace {

struct JudgedTime {
  Intervals time;
  bool has_loop = false;
  Intervals set_aside;  ///< Not even compared between ranks.
};

/// The stretches in which the program repeats its main kernels and launches none that is new. That leaves out loading,
/// warming up and final checks. If nothing repeats, the time from the GPU's first work to its last.
JudgedTime main_loop(const Events& work, const Host& host);

/// For each range, from the start of the first work that was queued in it to the end of the last.
JudgedTime time_queued_in(const Intervals& ranges, const Events& work, const Host& host);

}  // namespace exastep::profile::trace
