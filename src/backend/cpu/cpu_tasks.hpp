#pragma once

#include <memory>

#include "backend/multigrid/task.hpp"

namespace exastep::multigrid {

std::unique_ptr<TaskRunner> make_cpu_runner(int dims);

}  // namespace exastep::multigrid
