#pragma once

#include "tools/bench/nvshmem/transfer.hpp"
#include "transport/transport.hpp"

namespace exastep::bench {

/// The entry point "bench" of NVSHMEM's module. Its transport must be open.
struct SymmetricLibrary {
  /// Collective.
  Memory (*allocate)(const Site& site, Index bytes);
  void (*queue)(Queue& queue, const SymmetricTransfer& transfer, bool from_kernel);
};

}  // namespace exastep::bench
