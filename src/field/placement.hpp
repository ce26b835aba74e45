#pragma once

#include <list>

#include "base/error.hpp"
#include "field/block.hpp"
#include "field/settings.hpp"
#include "mpi/communicator.hpp"
#include "transport/choice.hpp"

namespace exastep {

/// The grid does not fit. The message gives the memory needed, but not where the grid's size was set.
class TooLarge : public InputError {
 public:
  using InputError::InputError;
};

/// Which block runs where, with the settings' defaults resolved.
struct Placement {
  Devices devices;
  TransportChoice transport;
  int depth = 1;
  Index halo = 1;  ///< In nodes: as far as `depth` sweeps reach.
  std::optional<KernelShape> shape;
  bool is_tuned = false;
  std::vector<std::string> notes;  ///< For the user, where a choice is not what they may expect.
  Point split{};
  Decomposition parts;
  std::list<Block> blocks;  ///< This rank's, in the order of `parts`.

  [[nodiscard]] std::string backend() const { return devices.front()->backend(); }
};

/// Collective. Whether multigrid's levels would fit beside blocks that were placed without them.
bool has_room_for_levels(const Communicator& group, const Placement& placement, const Terms& terms);

/// Collective. Allocates the blocks, or throws TooLarge on every rank.
Placement place(const Communicator& group, const Domain& domain, const Equations& equations, EngineSettings settings);

}  // namespace exastep
