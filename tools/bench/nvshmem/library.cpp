#include "tools/bench/nvshmem/library.hpp"

#include <nvshmem_host.h>

#include "transport/nvshmem/links.hpp"

namespace exastep::bench {
namespace {

void queue_transfer(Queue& queue, const SymmetricTransfer& transfer, bool from_kernel) {
  auto* stream = static_cast<cudaStream_t>(queue.select_stream());
  if (from_kernel) {
    nvshmem::check_launch(static_cast<cudaError_t>(launch_transfer(transfer, stream)));
    return;
  }
  const auto& [to, from, bytes, window, repeats, peer, is_get] = transfer;
  for (Index repeat = 0; repeat < repeats; ++repeat) {
    for (Index i = 0; i < window; ++i) {
      (is_get ? nvshmemx_getmem_nbi_on_stream : nvshmemx_putmem_nbi_on_stream)(to + i * bytes, from + i * bytes, bytes,
                                                                               peer, stream);
    }
    nvshmemx_quiet_on_stream(stream);
  }
}

}  // namespace
}  // namespace exastep::bench

extern "C" const void* exastep_nvshmem_bench() {
  static const exastep::bench::SymmetricLibrary entry{exastep::nvshmem::allocate_symmetric,
                                                      exastep::bench::queue_transfer};
  return &entry;
}
