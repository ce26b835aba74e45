// Both the host's compiler and nvcc read this file.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace exastep::nvshmem {

/// The piece of a message that one block of threads puts.
struct Put {
  std::int64_t from;
  std::int64_t to;
  std::int64_t bytes;
  int rank;
  int signal;  ///< The number of the signal that tells the receiver of it.
};

/// One turn's symmetric memory.
struct Turn {
  const std::byte* send_buffer;
  std::byte* receive_buffer;
  std::uint64_t* signals;
  /// Counts the exchanges received. A signal holds the count that its piece belongs to, so none is ever reset, and a
  /// graph can replay the kernels.
  std::uint64_t* received;
};

cudaError_t queue_puts(const Turn& turn, const Put* puts, int count, cudaStream_t stream);

/// `signals` lists the numbers of those to wait for.
cudaError_t queue_wait(const Turn& turn, const int* signals, int count, cudaStream_t stream);

}  // namespace exastep::nvshmem
