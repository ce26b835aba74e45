#pragma once

#include "grid/decomposition.hpp"

namespace exastep {

/// Nodes that one part owns and another, or the same one, keeps in its halo.
struct Transfer {
  std::size_t from_part = 0;
  std::size_t to_part = 0;
  Box from;
  Box to;  ///< Differs from `from` across a periodic side.
};

/// Every transfer that `device` sends or receives to fill halos `depth` deep, corners included. A halo may reach past
/// the nearest neighbour and round a periodic axis more than once. Both ends list their common transfers in one order.
std::vector<Transfer> plan_halos(const Domain& domain, const Decomposition& parts, Index depth, Endpoint device);

/// The nodes of a part that no halo repeats, and whose neighbours within `depth` are in no halo either.
Box interior_of(const Domain& domain, const Box& owned, Index depth);

}  // namespace exastep
