// Both the host's compiler and nvcc read this file.
#pragma once

#include <cstddef>
#include <cstdint>

namespace exastep::bench {

/// `repeats` times: a window of puts or gets at distinct offsets, then a wait until all are complete.
struct SymmetricTransfer {
  std::byte* to;
  const std::byte* from;
  std::int64_t bytes;
  std::int64_t window;
  std::int64_t repeats;
  int peer;
  bool is_get;
};

/// Returns a cudaError_t. With a window of 1, one block of threads does it all, so that repeats cannot overlap.
int launch_transfer(const SymmetricTransfer& transfer, void* stream);

}  // namespace exastep::bench
