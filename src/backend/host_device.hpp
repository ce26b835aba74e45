#pragma once

#include "backend/device.hpp"
#include "backend/host_arrays.hpp"

namespace exastep {

/// The memory that this process can still get: the least of what the system and its cgroups allow.
Index free_host_bytes();

/// What the back ends that compute in host memory share. Their work is done when a call returns.
class HostDevice : public Device {
 public:
  /// As HostArrayWork takes it.
  explicit HostDevice(bool uses_vectors = true) : array_work_(uses_vectors) {}

  [[nodiscard]] std::optional<GpuIdentity> gpu() const override { return std::nullopt; }
  [[nodiscard]] Index free_bytes() const override { return free_host_bytes(); }
  Memory allocate(Index bytes) override;
  Memory allocate_uncleared(Index bytes) override;
  Memory allocate_staging(Index bytes) override { return allocate(bytes); }
  Queue& queue(Lane /*lane*/) override { return *queue_; }
  std::unique_ptr<Queue> make_queue() final;
  void store_source(const SweepSetup& setup, const Box& nodes, std::byte* source) override;
  void open_path_to(Device& /*peer*/) override {}
  ArrayWork* array_work() final { return &array_work_; }

 private:
  HostArrayWork array_work_;
  std::unique_ptr<Queue> queue_ = make_queue();
};

}  // namespace exastep
