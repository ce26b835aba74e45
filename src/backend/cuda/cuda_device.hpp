#pragma once

#include "backend/cuda/programs.hpp"
#include "backend/device.hpp"
#include "gpu/stream.hpp"

namespace exastep::cuda {

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal) : stream_(ordinal) {}

  [[nodiscard]] std::string backend() const override { return "cuda"; }
  [[nodiscard]] std::optional<GpuIdentity> gpu() const override;
  [[nodiscard]] Index free_bytes() const override { return static_cast<Index>(stream_.free_bytes()); }
  Memory allocate(Index bytes) override;
  Memory allocate_staging(Index bytes) override;
  void copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) override;
  std::unique_ptr<Marker> make_marker() override;
  void wait() override { stream_.wait(); }
  [[nodiscard]] int preferred_depth(const Terms& terms, Precision precision, const Point& shape) const override {
    return tuning_for(terms, precision, shape).depth;
  }
  std::unique_ptr<Sweeper> make_sweeper(const SweepSetup& setup) override;

  [[nodiscard]] const gpu::Stream& stream() const { return stream_; }

  /// Compiles and loads a kernel on first use. It lives as long as the device.
  const gpu::Kernel& kernel(const KernelSource& source);

 private:
  gpu::Stream stream_;
  std::map<std::string, gpu::Kernel> kernels_;
  std::map<int, const gpu::Kernel*> copy_kernels_;  ///< By the bytes in a word.
};

}  // namespace exastep::cuda
