#pragma once

#include "mpi/communicator.hpp"
#include "tools/results/runs.hpp"

namespace exastep::bench {

/// Collective. Every rank gets the rows of all, in the order of the ranks.
Table gather_rows(const Communicator& group, const std::vector<Facts>& own);

}  // namespace exastep::bench
