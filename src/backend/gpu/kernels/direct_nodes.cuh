// The direct method's steps on nodes. A thread takes one node of a plane, and walks with it through some slices. Of the
// settings it uses Real and the signature.
#include "backend/direct/node_steps.hpp"
#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

template <direct::NodeJob Job>
EXASTEP_INLINE void run_nodes(const direct::NodeStep& step, const Operator<Real>& op, const Range& box, Index slices,
                              long long* greatest_bits) {
  const Index thread = Index{blockIdx.x} * task_threads + threadIdx.x;
  const Index columns = box.hi[0] - box.lo[0];
  Index at[3] = {box.lo[0] + thread % columns, box.lo[1] + thread / columns, box.lo[2] + blockIdx.y * slices};
  const Index end = at[2] + slices < box.hi[2] ? at[2] + slices : box.hi[2];
  long long bits = 0;
  for (; at[1] < box.hi[1] && at[2] < end; ++at[2]) {
    const long long own = direct::size_bits(direct::run_node<Job>(step, op, signature, at));
    bits = max(bits, own);
  }
  if constexpr (Job == direct::NodeJob::correct || Job == direct::NodeJob::correct_compensated) {
    EXASTEP_UNROLL
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
      bits = max(bits, __shfl_xor_sync(all_lanes, bits, distance));
    // Few warps have a new maximum, and the others need not queue for the atomic.
    if (threadIdx.x % warp_size == 0 && bits > *greatest_bits) atomicMax(greatest_bits, bits);
  }
}

#define EXASTEP_NODE_JOB(number)                                                                                  \
  extern "C" __global__ void __launch_bounds__(task_threads)                                                      \
      node_job_##number(const __grid_constant__ direct::NodeStep step, const __grid_constant__ Operator<Real> op, \
                        const Range box, Index slices, long long* greatest_bits) {                                \
    run_nodes<static_cast<direct::NodeJob>(number)>(step, op, box, slices, greatest_bits);                        \
  }

EXASTEP_NODE_JOB(0)
EXASTEP_NODE_JOB(1)
EXASTEP_NODE_JOB(2)
EXASTEP_NODE_JOB(3)
EXASTEP_NODE_JOB(4)
static_assert(direct::node_job_count == 5);

}  // namespace exastep::cuda
