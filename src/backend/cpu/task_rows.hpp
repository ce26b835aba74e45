#pragma once

#include "backend/multigrid/task.hpp"

namespace exastep::multigrid {

/// Runs a task on part of its box, on the calling thread, and adds to `sums`.
using TaskKernel = void (*)(const Task& task, int dims, const Box& part, double* sums);

/// For the widest vectors that this processor has. It takes the steps that are wide.
TaskKernel choose_wide_kernel();

}  // namespace exastep::multigrid
