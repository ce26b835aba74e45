#pragma once

#include "tools/bench/catalogue.hpp"
#include "tools/bench/collectives/library.hpp"

namespace exastep::bench {

/// Bus bandwidth over algorithm bandwidth: what a link must carry, whatever the number of ranks.
double bus_factor(Flow flow, int ranks);

/// From the least size by the factor or the step, up to `most`.
std::vector<Index> nccl_sizes(const NcclSettings& settings, Index most);

/// The group of a process under NCCL_TESTS_SPLIT, such as "MOD 8" or "&0x7". Throws InputError.
int split_colour(const std::string& rule, int rank);

/// Collective. nccl-tests' sweep and table, over `site`, which is all of the job's processes or a group of them.
void run_collectives(Job& job, Flow flow, const Site& site, CollectiveLibrary& library);

}  // namespace exastep::bench
