#pragma once

#include <span>
#include <variant>

#include "backend/multigrid/setup_steps.hpp"
#include "grid/box.hpp"

namespace exastep::multigrid {

template <class... Reals>
using StepIn = std::variant<Smooth, Restrict, Prolong, Collect, Spread, Pack, MultiplyColumns, AddColumns, Products,
                            Coarsen, Invert, Measure<Reals, false>..., Measure<Reals, true>..., Advance<Reals>...,
                            MoveAnchor<Reals>..., Compare<Reals>..., Weigh<Reals>..., Describe<Reals>...>;
using Step = StepIn<float, double>;

/// A step for every node of a box, in any order.
struct Task {
  Step step;
  Box box;
  Index aligned_x = 0;       ///< A column that is aligned in all the step's arrays, as by Layout::padded.
  bool independent = false;  ///< Of the task before it in a chain.
};

/// Runs tasks on a device's main queue.
class TaskRunner {
 public:
  virtual ~TaskRunner() = default;

  /// As if one after the other. A back end may fuse them into one pass over memory, so along the grid's last axis a
  /// task may reach no further than from the node before its own to the second after it.
  /// The tasks add their sums to `sums`, which is in the device's memory.
  virtual void run(std::span<const Task> chain, double* sums) = 0;
};

template <Form Kind>
using FormTag = std::integral_constant<Form, Kind>;

/// Calls `visit(FormTag)` for the form of a step's couplings, or for the first form if it has none.
template <int First = 0, class OneStep, class Visit>
void with_form(const OneStep& step, Visit&& visit) {
  if constexpr (First + 1 < OneStep::traits.forms) {
    if (static_cast<int>(step.a.form) != First) return with_form<First + 1>(step, visit);
  }
  visit(FormTag<static_cast<Form>(First)>());
}

/// Calls `visit.operator()<Dims, Form>(step)`.
template <class Visit>
void visit_step(const Step& any, int dims, Visit visit) {
  std::visit(
      [&]<class OneStep>(const OneStep& step) {
        with_form(step, [&]<Form Kind>(FormTag<Kind>) {
          constexpr int plane_dims = OneStep::traits.forms > 0 && Kind != Form::algebraic ? 2 : 3;
          dims == 2 ? visit.template operator()<plane_dims, Kind>(step) : visit.template operator()<3, Kind>(step);
        });
      },
      any);
}

template <int Dims, Form Kind, class OneStep>
[[gnu::flatten]] void run_node_by_node(const OneStep& shared, const Box& box, double* sums) {
  const OneStep step = shared;  // No store can then seem to change it.
  std::array<double, most_sums> own{};
  for_each_node(box, [&](const Point& at) {
    std::array<float, most_sums> terms{};
    run_step<OneStep, Dims, Kind>(step, OneLane(), at.data(), terms.data());
    for (int i = 0; i < OneStep::traits.sums; ++i) own[i] = combined(i, own[i], terms[i]);
  });
  for (int i = 0; i < OneStep::traits.sums; ++i) sums[i] = combined(i, sums[i], own[i]);
}

}  // namespace exastep::multigrid
