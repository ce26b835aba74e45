#pragma once

#include "backend/device.hpp"

namespace exastep {

/// The memory that this process can still get: the least of what the system and its cgroups allow.
Index free_host_bytes();

/// What the back ends that compute in host memory share. Their work is done when a call returns.
class HostDevice : public Device {
 public:
  [[nodiscard]] std::optional<GpuIdentity> gpu() const override { return std::nullopt; }
  [[nodiscard]] Index free_bytes() const override { return free_host_bytes(); }
  Memory allocate(Index bytes) override;
  Memory allocate_staging(Index bytes) override { return allocate(bytes); }
  void copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) override;
  std::unique_ptr<Marker> make_marker() override;
  void wait() override {}
};

}  // namespace exastep
