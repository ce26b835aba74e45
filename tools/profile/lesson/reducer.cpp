#include <array>

#include "base/error.hpp"
#include "base/handle.hpp"
#include "tools/profile/lesson/steps.hpp"

namespace exastep::lesson {
namespace {

using Floats = Handle<float*, cudaFree>;
using Event = Handle<cudaEvent_t, cudaEventDestroy>;

Floats allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(float)), "allocate the array");
  return Floats(static_cast<float*>(memory));
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "make an event");
  return Event(event);
}

class CudaReducer final : public Reducer {
 public:
  explicit CudaReducer(std::size_t capacity)
      : values_(allocate(capacity)), scratch_(allocate(scratch_floats(capacity))) {}

  [[nodiscard]] Gpu gpu() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0), "describe the GPU");
    std::array<char, 32> bus{};
    check(cudaDeviceGetPCIBusId(bus.data(), bus.size(), 0), "describe the GPU");
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "describe the GPU");
    // The clock is in kHz, and the bus moves its width in bits twice a cycle.
    const double peak = 2e3 * attribute(cudaDevAttrMemoryClockRate) * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
    return {properties.name, bus.data(), driver, peak};
  }

  [[nodiscard]] std::vector<Step> steps() const override {
    std::vector<Step> steps;
    steps.reserve(steps_.size());
    for (const ReadyStep& each : steps_) steps.push_back(each.step);
    return steps;
  }

  void upload(std::size_t first, const std::vector<float>& values) override {
    check(cudaMemcpy(values_.get() + first, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice),
          "fill the array");
  }

  float sum(std::size_t step, std::size_t count) override {
    // All bits set is a NaN, so a step cannot pass on what the one before it left.
    check(cudaMemset(scratch_.get(), 0xFF, scratch_floats(count) * sizeof(float)), "clear the partial sums");
    check(cudaMemset(sum_.get(), 0xFF, sizeof(float)), "clear the sum");
    queue(step, count);
    float sum = 0;
    check(cudaMemcpy(&sum, sum_.get(), sizeof sum, cudaMemcpyDeviceToHost), "run a step");
    return sum;
  }

  double seconds(std::size_t step, std::size_t count, std::int64_t repeats) override {
    check(cudaEventRecord(start_.get()), "time a step");
    for (std::int64_t i = 0; i < repeats; ++i) queue(step, count);
    check(cudaEventRecord(end_.get()), "time a step");
    check(cudaEventSynchronize(end_.get()), "run a step");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get()), "time a step");
    return milliseconds / 1e3;
  }

 private:
  void queue(std::size_t step, std::size_t count) {
    steps_.at(step).queue({values_.get(), count, scratch_.get(), sum_.get()});
  }

  std::vector<ReadyStep> steps_ = ready_steps();
  Floats values_;
  Floats scratch_;
  Floats sum_ = allocate(1);
  Event start_ = make_event();
  Event end_ = make_event();
};

class CudaModule final : public Module {
 public:
  [[nodiscard]] std::unique_ptr<Reducer> open(std::size_t capacity) const override {
    if (const cudaError_t result = cudaSetDevice(0); result != cudaSuccess) {
      throw RunError(std::string("the lesson cannot run here: ") + cudaGetErrorString(result) +
                     "; it needs an NVIDIA GPU and its driver");
    }
    return std::make_unique<CudaReducer>(capacity);
  }
};

const char* remedy_for(cudaError_t result) {
  if (result == cudaErrorMemoryAllocation) return "; give a smaller --length";
  const bool lacks_code = result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion;
  return lacks_code ? "; add this GPU to CMAKE_CUDA_ARCHITECTURES and build again" : "";
}

}  // namespace

void check(cudaError_t result, const char* action) {
  if (result == cudaSuccess) return;
  throw RunError(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(result) + remedy_for(result));
}

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0), "describe the GPU");
  return value;
}

}  // namespace exastep::lesson

extern "C" const void* exastep_lesson_module() {
  static const exastep::lesson::CudaModule module;
  return static_cast<const exastep::lesson::Module*>(&module);
}
