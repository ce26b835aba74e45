#pragma once
// Ranks compare lists of names, such as those of their GPUs. A name holds no blank. Both calls are collective.

#include <string>
#include <vector>

#include "mpi/communicator.hpp"

namespace exastep {

/// Every rank gets the list of each.
std::vector<std::vector<std::string>> gather_names(const Communicator& group, const std::vector<std::string>& own);

/// Whether a name stands twice, in one rank's list or in two.
bool has_repeated_name(const Communicator& group, const std::vector<std::string>& own);

}  // namespace exastep
