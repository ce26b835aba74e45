// Multigrid's steps. A thread takes one node or one quad, and walks with it through a few slices of the last axis, so
// that its neighbours along that axis are in L1. Of the settings it uses Real, signature.dims and task_form.
// Each form is a program of its own, and the first has the steps that have none.
#include "backend/gpu/kernels/common.cuh"
#include "backend/gpu/kernels/quads.cuh"
#include "backend/multigrid/setup_steps.hpp"

namespace exastep::cuda {

using multigrid::Form;

EXASTEP_INLINE double total_of(float value) { return value; }
EXASTEP_INLINE double total_of(const Quad<float>& values) {
  return (values.lane[0] + values.lane[1]) + (values.lane[2] + values.lane[3]);
}

EXASTEP_INLINE float greatest_of(float value) { return value; }
EXASTEP_INLINE float greatest_of(const Quad<float>& values) {
  return fmaxf(fmaxf(values.lane[0], values.lane[1]), fmaxf(values.lane[2], values.lane[3]));
}

EXASTEP_INLINE float warp_maximum(float value) {
  EXASTEP_UNROLL
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    value = fmaxf(value, __shfl_xor_sync(all_lanes, value, distance));
  return value;
}

template <int Count, class Floats>
EXASTEP_INLINE void add_sums(const Floats* own, double* sums) {
  constexpr int warps = task_threads / warp_size;
  __shared__ double of_warp[Count][warps];  // NOLINT(bugprone-dynamic-static-initializers): it has no initialiser
  EXASTEP_UNROLL
  for (int i = 0; i < Count; ++i) {
    const double sum = i == multigrid::maximum_slot ? warp_maximum(greatest_of(own[i])) : warp_sum(total_of(own[i]));
    if (threadIdx.x % warp_size == 0) of_warp[i][threadIdx.x / warp_size] = sum;
  }
  __syncthreads();
  if (threadIdx.x >= Count) return;
  const auto slot = static_cast<int>(threadIdx.x);
  double sum = 0;
  for (const double term : of_warp[slot]) sum = multigrid::combined(slot, sum, term);
  if (slot == multigrid::maximum_slot) {
    // Doubles that are not negative have the order of their bits.
    atomicMax(reinterpret_cast<long long*>(sums + slot), __double_as_longlong(sum));
  } else {
    atomicAdd(sums + slot, sum);
  }
}

/// `at` is the thread's first node.
template <Form Kind, class Step, class Lanes>
EXASTEP_INLINE void walk(const Step& step, const TaskLaunch& task, const Lanes& lanes, Index* at) {
  constexpr int last = signature.dims - 1;
  typename Lanes::Floats sums[multigrid::most_sums] = {};
  const Index end = at[last] + task.slices < task.box.hi[last] ? at[last] + task.slices : task.box.hi[last];
  for (; at[last] < end; ++at[last]) multigrid::run_step<Step, signature.dims, Kind>(step, lanes, at, sums);
  if constexpr (Step::traits.sums > 0) add_sums<Step::traits.sums>(sums, task.sums);
}

template <Form Kind, class Step>
EXASTEP_INLINE void run_thread(const Step& step, const TaskLaunch& task) {
  constexpr bool wide = multigrid::is_wide<Step, Kind>;
  const unsigned thread = blockIdx.x * task_threads + threadIdx.x;
  const unsigned row = thread / task.columns;
  Index at[3] = {task.first_x + Index{thread % task.columns} * (wide ? quad_nodes : 1), task.box.lo[1], task.box.lo[2]};
  if constexpr (signature.dims == 3) at[1] += row % task.rows;
  at[signature.dims - 1] += Index{signature.dims == 3 ? row / task.rows : row} * task.slices;
  if constexpr (wide) {
    const Index before = task.box.lo[0] - at[0];
    const Index left = task.box.hi[0] - at[0];
    const QuadLanes lanes{before > 0 ? static_cast<int>(before) : 0,
                          left < quad_nodes ? static_cast<int>(left) : quad_nodes};
    walk<Kind>(step, task, lanes, at);
  } else {
    walk<Kind>(step, task, multigrid::OneLane(), at);
  }
}

template <Form Kind, class Step>
EXASTEP_INLINE void run_task(const Step& step, const TaskLaunch& task) {
  if constexpr (Kind == Form::separable || static_cast<int>(Kind) < Step::traits.forms) run_thread<Kind>(step, task);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define EXASTEP_TASK(name, ...)                                                                 \
  extern "C" __global__ void __launch_bounds__(task_threads)                                    \
      name##_task(const __grid_constant__ multigrid::__VA_ARGS__ step, const TaskLaunch task) { \
    run_task<static_cast<Form>(task_form)>(step, task);                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

EXASTEP_TASK(smooth, Smooth)
EXASTEP_TASK(restrict, Restrict)
EXASTEP_TASK(invert, Invert)
EXASTEP_TASK(products, Products)
EXASTEP_TASK(measure, Measure<Real, false>)
EXASTEP_TASK(measure_general, Measure<Real, true>)
EXASTEP_TASK(coarsen, Coarsen)
EXASTEP_TASK(prolong, Prolong)
EXASTEP_TASK(collect, Collect)
EXASTEP_TASK(spread, Spread)
EXASTEP_TASK(pack, Pack)
EXASTEP_TASK(multiply_columns, MultiplyColumns)
EXASTEP_TASK(add_columns, AddColumns)
EXASTEP_TASK(advance, Advance<Real>)
EXASTEP_TASK(move_anchor, MoveAnchor<Real>)
EXASTEP_TASK(compare, Compare<Real>)
EXASTEP_TASK(weigh, Weigh<Real>)
EXASTEP_TASK(describe, Describe<Real>)

}  // namespace exastep::cuda
