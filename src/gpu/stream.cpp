#include "gpu/stream.hpp"

#include <bit>

namespace exastep::gpu {
namespace {

CUdeviceptr address_of(const std::byte* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

}  // namespace

Stream::Stream(int ordinal) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "being opened");
  check(driver().cuDevicePrimaryCtxRetain(&context_, device), "creating a context");
  device_ = decltype(device_)(device);
  CUstream stream = nullptr;
  check(current().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
  stream_ = decltype(stream_)(stream);
  architecture_ = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

const Driver& Stream::current() const {
  check(driver().cuCtxSetCurrent(context_), "being selected");
  return driver();
}

int Stream::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device_.get()), "reporting its properties");
  return value;
}

std::string Stream::gpu_name() const {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device_.get()), "reporting its name");
  return name.data();
}

std::size_t Stream::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(current().cuMemGetInfo(&free, &total), "reporting its memory");
  return free;
}

std::byte* Stream::allocate(std::size_t bytes) const {
  CUdeviceptr address = 0;
  check(current().cuMemAlloc(&address, bytes), "allocating memory");
  check(driver().cuMemsetD8Async(address, 0, bytes, stream_.get()), "clearing memory");
  return std::bit_cast<std::byte*>(address);
}

std::byte* Stream::allocate_host(std::size_t bytes) const {
  void* memory = nullptr;
  check(current().cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
        "pinning memory");
  return static_cast<std::byte*>(memory);
}

void Stream::drain() const noexcept {
  driver().cuCtxSetCurrent(context_);
  driver().cuStreamSynchronize(stream_.get());
}

void Stream::free(std::byte* memory) const noexcept {
  drain();
  driver().cuMemFree(address_of(memory));
}

void Stream::free_host(std::byte* memory) const noexcept {
  drain();
  driver().cuMemFreeHost(memory);
}

void Stream::upload(std::byte* to, std::span<const std::byte> from) const {
  check(current().cuMemcpyHtoDAsync(address_of(to), from.data(), from.size(), stream_.get()), "receiving data");
  wait();
}

Kernel Stream::load(const std::string& cubin, const char* name) const {
  CUmodule module = nullptr;
  check(current().cuModuleLoadData(&module, cubin.data()), "loading a kernel");
  Kernel kernel{decltype(Kernel::module)(module)};
  check(driver().cuModuleGetFunction(&kernel.function, module, name), "finding a kernel");
  return kernel;
}

int Stream::resident_blocks(const Kernel& kernel, int threads) const {
  int blocks = 0;
  check(current().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, threads, 0), "sizing a launch");
  return blocks;
}

void Stream::launch_with(const Kernel& kernel, const Launch& shape, void** arguments) const {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = shape.overlaps_previous && architecture_ >= 90 ? 1 : 0;
  const CUlaunchConfig config{shape.blocks_x, shape.blocks_y, 1,         shape.threads, 1, 1, 0,
                              stream_.get(),  &overlap,       attributes};
  check(current().cuLaunchKernelEx(&config, kernel.function, arguments, nullptr), "launching a kernel");
}

Event Stream::make_event() const {
  CUevent event = nullptr;
  check(current().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "creating an event");
  return Event(event);
}

void Stream::record(const Event& event) const {
  check(current().cuEventRecord(event.get(), stream_.get()), "recording an event");
}

void Stream::wait() const { check(current().cuStreamSynchronize(stream_.get()), "running its work"); }

}  // namespace exastep::gpu
