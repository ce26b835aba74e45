// Relocatable device code, which NVSHMEM's device library needs.
#include <nvshmem.h>
#include <nvshmemx.h>

#include "transport/nvshmem/kernels.hpp"

namespace exastep::nvshmem {
namespace {

constexpr int put_threads = 256;
constexpr int wait_threads = 32;

__global__ void put_pieces(const Turn turn, const Put* puts) {
  const Put put = puts[blockIdx.x];
  nvshmemx_putmem_signal_block(turn.receive_buffer + put.to, turn.send_buffer + put.from, put.bytes,
                               turn.signals + put.signal, *turn.received + 1, NVSHMEM_SIGNAL_SET, put.rank);
}

/// One block, so it needs no collective launch: it waits for no other block of this GPU.
__global__ void await_pieces(const Turn turn, const int* signals, int count) {
  const std::uint64_t awaited = *turn.received + 1;
  for (int i = static_cast<int>(threadIdx.x); i < count; i += wait_threads) {
    nvshmem_signal_wait_until(turn.signals + signals[i], NVSHMEM_CMP_GE, awaited);
  }
  __syncthreads();
  if (threadIdx.x == 0) *turn.received = awaited;
}

}  // namespace

cudaError_t queue_puts(const Turn& turn, const Put* puts, int count, cudaStream_t stream) {
  put_pieces<<<count, put_threads, 0, stream>>>(turn, puts);
  return cudaGetLastError();
}

cudaError_t queue_wait(const Turn& turn, const int* signals, int count, cudaStream_t stream) {
  await_pieces<<<1, wait_threads, 0, stream>>>(turn, signals, count);
  return cudaGetLastError();
}

}  // namespace exastep::nvshmem
