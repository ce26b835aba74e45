#include "backend/cuda/cuda_device.hpp"

#include <fmt/format.h>

#include <numeric>

#include "backend/cuda/cuda_sweeper.hpp"
#include "backend/cuda/kernels/arguments.hpp"
#include "backend/cuda/module.hpp"
#include "base/error.hpp"

namespace exastep::cuda {
namespace {

class EventMarker final : public Marker {
 public:
  explicit EventMarker(const gpu::Stream& stream) : stream_(stream), event_(stream.make_event()) {}
  void record() override { stream_.record(event_); }
  void wait() override { gpu::check(gpu::driver().cuEventSynchronize(event_.get()), "running its work"); }

 private:
  const gpu::Stream& stream_;
  gpu::Event event_;
};

class Module final : public CudaModule {
 public:
  [[nodiscard]] int count_gpus() const override {
    int count = 0;
    gpu::check(gpu::driver().cuDeviceGetCount(&count), "being counted");
    if (count == 0) throw RunError("no GPU is visible; check CUDA_VISIBLE_DEVICES");
    return count;
  }

  [[nodiscard]] std::unique_ptr<Device> open(int ordinal) const override {
    return std::make_unique<CudaDevice>(ordinal);
  }
};

}  // namespace

std::optional<GpuIdentity> CudaDevice::gpu() const {
  int version = 0;
  gpu::check(gpu::driver().cuDriverGetVersion(&version), "reporting its driver");
  return GpuIdentity{stream_.gpu_name(), fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10)};
}

Memory CudaDevice::allocate(Index bytes) {
  return {stream_.allocate(std::max<Index>(bytes, 1)), [this](std::byte* memory) { stream_.free(memory); }};
}

Memory CudaDevice::allocate_staging(Index bytes) {
  return {stream_.allocate_host(std::max<Index>(bytes, 1)), [this](std::byte* memory) { stream_.free_host(memory); }};
}

void CudaDevice::copy(std::byte* to, const std::byte* from, std::span<const BoxCopy> boxes, int element_bytes) {
  const int word_bytes = std::gcd(element_bytes, 16);
  const Index words = element_bytes / word_bytes;
  const gpu::Kernel*& copy_kernel = copy_kernels_[word_bytes];
  if (copy_kernel == nullptr) copy_kernel = &kernel(copy_program(word_bytes, stream_.architecture()));

  while (!boxes.empty()) {
    CopyBatch batch{};
    const std::size_t count = std::min<std::size_t>(boxes.size(), CopyBatch::capacity);
    Index most_words = 1;
    for (std::size_t i = 0; i < count; ++i) {
      const BoxCopy& box = boxes[i];
      batch.copies[i] = {box.to * words,
                         {box.to_stride[1] * words, box.to_stride[2] * words},
                         box.from * words,
                         {box.from_stride[1] * words, box.from_stride[2] * words},
                         {box.extent[0] * words, box.extent[1], box.extent[2]}};
      most_words = std::max(most_words, box.extent[0] * words * box.extent[1] * box.extent[2]);
    }
    constexpr Index most_blocks = 4096;
    const auto blocks = static_cast<unsigned>(std::min(divide_up(most_words, copy_threads), most_blocks));
    stream_.launch(*copy_kernel, {blocks, static_cast<unsigned>(count), copy_threads}, to, from, batch);
    boxes = boxes.subspan(count);
  }
}

std::unique_ptr<Marker> CudaDevice::make_marker() { return std::make_unique<EventMarker>(stream_); }

std::unique_ptr<Sweeper> CudaDevice::make_sweeper(const SweepSetup& setup) { return make_cuda_sweeper(*this, setup); }

const gpu::Kernel& CudaDevice::kernel(const KernelSource& source) {
  gpu::Kernel& loaded = kernels_[source.name + source.program.files.at("settings.cuh")];
  if (loaded.function == nullptr) loaded = stream_.load(gpu::compile_cached(source.program), source.name);
  return loaded;
}

}  // namespace exastep::cuda

const exastep::CudaModule* exastep_cuda_module() {
  static const exastep::cuda::Module module;
  return &module;
}
