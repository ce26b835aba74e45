#pragma once

#include <cuda_runtime_api.h>

#include "transport/transport.hpp"

namespace exastep::nvshmem {

/// Throws RunError unless a kernel started.
void check_launch(cudaError_t result);

/// Collective. Zeroed, and at the same offset of every rank's symmetric heap.
Memory allocate_symmetric(const Site& site, Index bytes);

/// Collective. A send buffer, and a receive buffer for each turn.
Buffers symmetric_buffers(const Site& site, const BufferPlan& plan);

inline cudaStream_t stream_of(const Site& site) { return static_cast<cudaStream_t>(site.urgent(0).select_stream()); }

std::unique_ptr<Link> connect_from_host(const Site& site, const BufferPlan& plan);
std::unique_ptr<Link> connect_from_kernels(const Site& site, const BufferPlan& plan);

}  // namespace exastep::nvshmem
