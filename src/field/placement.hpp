#pragma once

#include "base/error.hpp"
#include "equation/equation.hpp"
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
  Precision precision = Precision::f64;
  int depth = 1;
  Index halo = 1;  ///< In nodes: as far as `depth` sweeps reach.
  std::optional<KernelShape> shape;
  bool is_tuned = false;
  std::vector<std::string> notes;  ///< For the user, where a choice is not what they may expect.
  Point split{};
  Decomposition subdomains;
  double bytes = 0;  ///< That the run needs of this rank's fullest GPU, or of its machine.

  [[nodiscard]] std::string backend() const { return devices.front()->backend(); }

  /// Collective. Calls `make`, and throws TooLarge on every rank if one runs out of memory. Ranks that share a GPU, or
  /// a limit on the address space, show only then.
  void allocate(const Communicator& group, const std::function<void()>& make) const;
};

Layout block_layout(const Domain& domain, const Box& owned, Index depth, Index radius);

inline bool needs_spare(const Signature& signature, bool multigrid) { return !(signature.steady && multigrid); }

/// The device memory of a block's copies of the field, of its operator, and of any geometric levels of multigrid.
double block_bytes(const Domain& domain, const Box& owned, int depth, Precision precision, const Equation& equation,
                   bool multigrid);

/// Whether multigrid's finest level keeps arrays of couplings, whatever its boundaries.
inline bool couplings_vary(const Signature& signature) {
  return !signature.has_uniform_matrix() || signature.has_fixed;
}

/// Collective. Whether multigrid's geometric levels would fit beside blocks that were placed without them.
bool has_room_for_levels(const Communicator& group, const Placement& placement, const Signature& signature);

/// Collective. Throws TooLarge on every rank if the blocks and their operators would not fit.
Placement place(const Communicator& group, const Domain& domain, const Equation& equation, RunSettings settings);

}  // namespace exastep
