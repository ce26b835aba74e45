#pragma once

#include "backend/direct/fourier.hpp"
#include "backend/gpu/cuda_device.hpp"

namespace exastep::cuda {

/// For a period that `fits_gpu`. Its products must not replace their inputs.
std::unique_ptr<direct::Fourier> make_cuda_fourier(CudaDevice& device, const direct::Period& period,
                                                   std::span<const direct::Wave> waves);

}  // namespace exastep::cuda
