// How threads share a box of nodes, and put together what they find.
#pragma once

#include "backend/gpu/kernels/arguments.hpp"

namespace exastep::cuda {

/// Calls `visit(node, number)` for this thread's share of a box of up to 2^31 nodes, which that many blocks divide.
template <class Bounds, class Visit>
EXASTEP_INLINE void for_own_nodes(const Bounds& box, unsigned block, unsigned blocks, Visit visit) {
  const auto columns = static_cast<unsigned>(box.hi[0] - box.lo[0]);
  const auto rows = static_cast<unsigned>(box.hi[1] - box.lo[1]);
  const unsigned nodes = columns * rows * static_cast<unsigned>(box.hi[2] - box.lo[2]);
  const unsigned step = blocks * array_threads;
  unsigned node = block * array_threads + threadIdx.x;
  // The position moves on by carries, since a division would cost as much as the visit.
  const unsigned steps[3] = {step % columns, step / columns % rows, step / columns / rows};
  unsigned x = node % columns;
  unsigned y = node / columns % rows;
  unsigned z = node / columns / rows;
#pragma unroll 1
  for (; node < nodes; node += step) {
    const Index at[3] = {box.lo[0] + x, box.lo[1] + y, box.lo[2] + z};
    visit(at, node);
    x += steps[0];
    y += steps[1] + (x >= columns ? 1 : 0);
    z += steps[2] + (y >= rows ? 1 : 0);
    if (x >= columns) x -= columns;
    if (y >= rows) y -= rows;
  }
}

/// The same for the blocks along x.
template <class Bounds, class Visit>
EXASTEP_INLINE void for_own_nodes(const Bounds& box, Visit visit) {
  for_own_nodes(box, blockIdx.x, gridDim.x, visit);
}

/// Each block leaves one result, which the host merges in order. So a run's sums are the same every time.
template <class Found>
EXASTEP_INLINE void publish(Found own, Found* results) {
  __shared__ double room[array_threads / 2 * sizeof(Found) / sizeof(double)];
  auto* passed = reinterpret_cast<Found*>(room);
#pragma unroll 1
  for (unsigned distance = array_threads / 2; distance > 0; distance /= 2) {
    if (threadIdx.x >= distance && threadIdx.x < 2 * distance) passed[threadIdx.x - distance] = own;
    __syncthreads();
    if (threadIdx.x < distance) own.merge(passed[threadIdx.x]);
    __syncthreads();
  }
  if (threadIdx.x == 0) results[blockIdx.x] = own;
}

}  // namespace exastep::cuda
