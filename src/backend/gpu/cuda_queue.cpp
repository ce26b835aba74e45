#include "backend/gpu/cuda_queue.hpp"

#include <numeric>

#include "backend/gpu/cuda_device.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "base/watchdog.hpp"

namespace exastep::cuda {
namespace {

class EventMarker final : public Marker {
 public:
  EventMarker(const gpu::Stream& stream, bool timed) : stream_(stream), event_(stream.make_event(timed)) {}

  void record() override { stream_.record(event_); }

  [[nodiscard]] bool passed() const override {
    const CUresult state = gpu::driver().cuEventQuery(event_.get());
    if (state != CUDA_ERROR_NOT_READY) gpu::check(state, "running its work");
    return state == CUDA_SUCCESS;
  }

  void wait() const override {
    const Waiting waiting("the GPU's work");
    gpu::check(gpu::driver().cuEventSynchronize(event_.get()), "running its work");
  }

  [[nodiscard]] double seconds_since(const Marker& earlier) const override {
    float milliseconds = 0;
    const gpu::Event& start = dynamic_cast<const EventMarker&>(earlier).event_;
    gpu::check(stream_.context().current().cuEventElapsedTime(&milliseconds, start.get(), event_.get()), "timing");
    return milliseconds / 1e3;
  }

 private:
  const gpu::Stream& stream_;
  gpu::Event event_;
};

}  // namespace

void CudaQueue::copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) {
  const int word_bytes = std::gcd(element_bytes, 16);
  while (!boxes.empty()) {
    CopyBatch batch{};
    const std::size_t count = std::min<std::size_t>(boxes.size(), CopyBatch::capacity);
    Index most_words = 1;
    for (std::size_t i = 0; i < count; ++i) {
      const BoxCopy box = boxes[i].in_words(element_bytes / word_bytes);
      batch.copies[i] = {box.to,
                         {box.to_stride[1], box.to_stride[2]},
                         box.from,
                         {box.from_stride[1], box.from_stride[2]},
                         {box.extent[0], box.extent[1], box.extent[2]}};
      most_words = std::max(most_words, box.extent[0] * box.extent[1] * box.extent[2]);
    }
    constexpr Index most_blocks = 4096;
    const auto blocks = static_cast<unsigned>(std::min(divide_up(most_words, copy_threads), most_blocks));
    stream_.launch(device_.copy_kernel(word_bytes), {blocks, static_cast<unsigned>(count), copy_threads}, to, from,
                   batch);
    boxes = boxes.subspan(count);
  }
}

std::unique_ptr<Marker> CudaQueue::make_marker(bool timed) { return std::make_unique<EventMarker>(stream_, timed); }

Replay CudaQueue::capture(const std::function<void()>& queue_work) {
  return [this, graph = std::make_shared<gpu::Graph>(stream_.capture(queue_work))] { stream_.launch(*graph); };
}

void* CudaQueue::select_stream() {
  static_cast<void>(stream_.context().current());
  return stream_.native();
}

}  // namespace exastep::cuda
