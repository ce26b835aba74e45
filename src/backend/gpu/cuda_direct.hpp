#pragma once

#include "backend/direct/kernels.hpp"

namespace exastep::cuda {

class CudaDevice;

std::unique_ptr<direct::Kernels> make_cuda_direct_kernels(CudaDevice& device);

}  // namespace exastep::cuda
