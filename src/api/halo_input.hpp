#pragma once

#include "exastep/halo_exchange.hpp"
#include "grid/layout.hpp"
#include "mpi/communicator.hpp"
#include "transport/routes.hpp"

namespace exastep {

inline Box box_of(const Region& region) { return {region.lo, region.hi}; }

/// With the strides that were left at 0 worked out.
Layout layout_of(const HaloBlock& block);

/// Throws InputError, in the name of `user`, unless the block's arrays have those nodes.
void check_storage(const HaloBlock& block, const Box& needed, const std::string& name, const char* user);

/// Collective. Gathers the boxes of all ranks, but for empty ones, and checks that they cover the grid once. Box i has
/// the slot i.
Decomposition gather_parts(const Communicator& group, const Domain& domain, const std::vector<Box>& boxes,
                           const char* user);

/// Collective. Checks a user's grid and blocks, and gathers those of all ranks. Block i is on the device in slot i.
HaloSpec gather_spec(const Communicator& group, const HaloGrid& grid, const std::vector<HaloBlock>& blocks);

}  // namespace exastep
