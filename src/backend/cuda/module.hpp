#pragma once

#include "backend/device.hpp"

namespace exastep {

/// The CUDA back end is a module that is loaded when it is needed, so that one build runs with and without CUDA.
class CudaModule {
 public:
  virtual ~CudaModule() = default;

  /// Throws RunError, with the reason, if there is no driver or no usable GPU.
  [[nodiscard]] virtual int count_gpus() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Device> open(int ordinal) const = 0;
};

}  // namespace exastep

extern "C" const exastep::CudaModule* exastep_cuda_module();
