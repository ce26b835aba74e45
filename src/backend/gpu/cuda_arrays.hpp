#pragma once

#include <memory>

#include "backend/array_work.hpp"

namespace exastep::cuda {

class CudaDevice;

std::unique_ptr<ArrayWork> make_cuda_array_work(CudaDevice& device);

}  // namespace exastep::cuda
