#pragma once

#include "equation/problem.hpp"
#include "field/settings.hpp"
#include "mpi/communicator.hpp"
#include "tools/results/runs.hpp"

namespace exastep::plan {

/// Collective. Times blocks of a problem's kind, of many sizes and depths. Each rank works alone and all at once, so
/// that they compete for memory as in a real job, and the slowest counts. `show` gets each row of the one run.
RunsRecord measure_rounds(const Communicator& group, const Problem& problem, const RunSettings& settings,
                          const std::function<void(const Facts&)>& show);

}  // namespace exastep::plan
