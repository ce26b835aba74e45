#pragma once

#include "backend/gpu/cuda/stream.hpp"
#include "backend/queue.hpp"

namespace exastep::cuda {

class CudaDevice;

class CudaQueue final : public Queue {
 public:
  CudaQueue(CudaDevice& device, gpu::Stream stream) : device_(device), stream_(std::move(stream)) {}

  void copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) override;
  void copy_bytes(std::byte* to, const std::byte* from, Index bytes) override { stream_.copy(to, from, bytes); }
  void follow(Queue& other) override { stream_.follow(dynamic_cast<CudaQueue&>(other).stream_); }
  std::unique_ptr<Marker> make_marker(bool timed) override;
  void wait() override { stream_.wait(); }
  [[nodiscard]] bool idle() const override { return stream_.idle(); }
  Replay capture(const std::function<void()>& queue_work) override;
  void* select_stream() override;

  [[nodiscard]] const gpu::Stream& stream() const { return stream_; }

 private:
  CudaDevice& device_;
  gpu::Stream stream_;
};

}  // namespace exastep::cuda
