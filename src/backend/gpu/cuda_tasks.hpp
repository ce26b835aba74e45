#pragma once

#include <memory>
#include <string>

#include "backend/multigrid/task.hpp"
#include "base/precision.hpp"

namespace exastep::cuda {

class CudaDevice;

/// The name of each step's kernel.
std::vector<std::string> task_kernel_names();

std::unique_ptr<multigrid::TaskRunner> make_cuda_runner(CudaDevice& device, int dims, Precision precision);

}  // namespace exastep::cuda
