#include <nvshmem.h>
#include <nvshmemx.h>

#include <algorithm>

#include "tools/bench/nvshmem/transfer.hpp"

namespace exastep::bench {
namespace {

constexpr int threads = 512;
constexpr std::int64_t most_blocks = 512;

/// The blocks take the pieces of all messages in turn.
__global__ void transfer_pieces(const SymmetricTransfer transfer, std::int64_t piece_bytes, std::int64_t pieces) {
  for (std::int64_t repeat = 0; repeat < transfer.repeats; ++repeat) {
    for (std::int64_t piece = blockIdx.x; piece < transfer.window * pieces; piece += gridDim.x) {
      const std::int64_t within = piece % pieces * piece_bytes;
      const std::int64_t offset = piece / pieces * transfer.bytes + within;
      const std::int64_t bytes = within + piece_bytes < transfer.bytes ? piece_bytes : transfer.bytes - within;
      if (transfer.is_get)
        nvshmemx_getmem_nbi_block(transfer.to + offset, transfer.from + offset, bytes, transfer.peer);
      else
        nvshmemx_putmem_nbi_block(transfer.to + offset, transfer.from + offset, bytes, transfer.peer);
    }
    __syncthreads();
    if (threadIdx.x == 0) nvshmem_quiet();
    __syncthreads();
  }
}

}  // namespace

int launch_transfer(const SymmetricTransfer& transfer, void* stream) {
  const std::int64_t piece_bytes = transfer.window == 1 ? std::max<std::int64_t>(transfer.bytes, 1) : 1 << 16;
  const std::int64_t pieces = std::max<std::int64_t>((transfer.bytes + piece_bytes - 1) / piece_bytes, 1);
  const auto blocks = static_cast<unsigned>(std::min(transfer.window * pieces, most_blocks));
  transfer_pieces<<<blocks, threads, 0, static_cast<cudaStream_t>(stream)>>>(transfer, piece_bytes, pieces);
  return cudaGetLastError();
}

}  // namespace exastep::bench
