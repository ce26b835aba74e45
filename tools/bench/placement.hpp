#pragma once

#include "mpi/cpu_binding.hpp"
#include "tools/bench/job.hpp"

namespace exastep::bench {

/// Rank i talks to rank i + `pairs`. Unless --hosts 1 was given, a pair on one host is taken for a mistake.
void warn_of_local_pairs(Job& job, int pairs);

/// Collective.
void warn_of_shared_gpus(Job& job);
/// Collective.
void warn_of_crowded_threads(Job& job, int threads);

}  // namespace exastep::bench
