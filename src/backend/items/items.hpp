#pragma once

#include <vector>

#include "backend/device.hpp"
#include "backend/items/item_steps.hpp"

namespace exastep {

/// Queues a step for the items from 0 up to `count` on the main queue.
template <class Step>
void for_each_item(Device& device, const Step& step, Index count) {
  if (count == 0 || device.launch_items(kernel_of(&step), &step, count)) return;
  const Index at_once = std::clamp<Index>(count / 256, 1, 4096);
#pragma omp parallel for schedule(dynamic, at_once) if (count > 1024)
  for (Index item = 0; item < count; ++item) step.run(item);
}

/// An array in a device's memory.
template <class Value>
class DeviceVector {
 public:
  DeviceVector() = default;
  /// Of zeros.
  DeviceVector(Device& device, Index size)
      : device_(&device), memory_(device.allocate(size * Index{sizeof(Value)})), size_(size) {}
  DeviceVector(Device& device, const std::vector<Value>& values)
      : device_(&device), memory_(device.upload(std::as_bytes(std::span(values)))), size_(std::ssize(values)) {}

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] Value* data() const { return as<Value>(memory_); }
  [[nodiscard]] Index size() const { return size_; }
  /// Waits for the main queue.
  [[nodiscard]] std::vector<Value> download() const { return device_->download(data(), size_); }
  [[nodiscard]] Memory release() && { return std::move(memory_); }

 private:
  Device* device_ = nullptr;
  Memory memory_;
  Index size_ = 0;
};

/// Replaces each number by the sum of those before it, and returns the sum of all.
Index exclusive_scan(const DeviceVector<Index>& numbers);

}  // namespace exastep
