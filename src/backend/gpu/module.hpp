#pragma once

#include "backend/device.hpp"

namespace exastep {

/// The entry point of libexastep_cuda.so.
class CudaModule {
 public:
  virtual ~CudaModule() = default;

  /// Throws RunError, with the reason, if there is no driver or no usable GPU.
  [[nodiscard]] virtual int count_gpus() const = 0;

  /// Neither `identify` nor `has_peer_access` opens a GPU.
  [[nodiscard]] virtual GpuIdentity identify(int ordinal) const = 0;
  [[nodiscard]] virtual bool has_peer_access(int from, int to) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Device> open(int ordinal, std::optional<void*> stream) const = 0;
};

}  // namespace exastep
