#pragma once

#include "backend/gpu/cuda_device.hpp"

namespace exastep::cuda {

/// The device must outlive the sweeper.
std::unique_ptr<Sweeper> make_cuda_sweeper(CudaDevice& device, const SweepSetup& setup);

}  // namespace exastep::cuda
