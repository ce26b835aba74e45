#pragma once

#include "backend/device.hpp"

namespace exastep {

/// The entry point of libexastep_cuda.so.
class CudaModule {
 public:
  virtual ~CudaModule() = default;

  /// Throws RunError, with the reason, if there is no driver or no usable GPU.
  [[nodiscard]] virtual int count_gpus() const = 0;

  [[nodiscard]] virtual std::string uuid_of(int ordinal) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Device> open(int ordinal, std::optional<void*> stream) const = 0;
};

}  // namespace exastep
