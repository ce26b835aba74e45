#pragma once

#include "exastep/halo_exchange.hpp"
#include "grid/layout.hpp"
#include "mpi/communicator.hpp"
#include "transport/routes.hpp"

namespace exastep {

inline Box box_of(const Region& region) { return {region.lo, region.hi}; }

/// With the strides that were left at 0 worked out.
Layout layout_of(const HaloBlock& block);

/// Collective. Checks a user's grid and blocks, and gathers those of all ranks. Block i is on the device in slot i.
HaloSpec gather_spec(const Communicator& group, const HaloGrid& grid, const std::vector<HaloBlock>& blocks);

}  // namespace exastep
