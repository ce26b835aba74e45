#pragma once

#include "tools/profile/trace/judged_time.hpp"
#include "tools/profile/trace/summary.hpp"

namespace exastep::profile::trace {

/// `work` is one GPU's, in order of its starts, and is not empty.
Account account_for_gpu(const Host& host, const Events& work, const JudgedTime& judged);

/// For a trace from `solve --trace`, where the solver's passes are the compute.
Account account_for_phases(const Host& host, const Intervals& judged);

}  // namespace exastep::profile::trace
