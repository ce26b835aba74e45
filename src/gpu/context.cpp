#include "gpu/context.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

#include "base/text.hpp"
#include "base/watchdog.hpp"

namespace exastep::gpu {

Context::Context(int ordinal) : ordinal_(ordinal) {
  check(driver().cuDeviceGet(&device_, ordinal), "being opened");
  check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "creating a context");
  architecture_ = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

const Driver& Context::current() const {
  check(driver().cuCtxSetCurrent(context_), "being selected");
  return driver();
}

int Context::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device_), "reporting its properties");
  return value;
}

std::string Context::gpu_name() const {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device_), "reporting its name");
  return name.data();
}

std::string uuid_of(int ordinal) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "being found");
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid(&uuid, device), "reporting its identity");
  return fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<unsigned char, sizeof uuid>>(uuid), ""));
}

std::string Context::bus() const {
  std::array<char, 32> address{};
  check(driver().cuDeviceGetPCIBusId(address.data(), address.size(), device_), "reporting its address");
  return lower_case(address.data());
}

std::size_t Context::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(current().cuMemGetInfo(&free, &total), "reporting its memory");
  return free;
}

std::byte* Context::allocate(std::size_t bytes) const {
  CUdeviceptr address = 0;
  check(current().cuMemAlloc(&address, bytes), "allocating memory");
  return std::bit_cast<std::byte*>(address);
}

std::byte* Context::allocate_host(std::size_t bytes) const {
  void* memory = nullptr;
  check(current().cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
        "pinning memory");
  return static_cast<std::byte*>(memory);
}

void Context::drain() const noexcept {
  const Waiting waiting("the GPU's work");
  driver().cuCtxSetCurrent(context_);
  driver().cuCtxSynchronize();
}

void Context::free(std::byte* memory) const noexcept {
  drain();
  driver().cuMemFree(address_of(memory));
}

void Context::free_host(std::byte* memory) const noexcept {
  drain();
  driver().cuMemFreeHost(memory);
}

void Context::open_path_to(const Context& peer) const {
  int possible = 0;
  if (peer.device_ != device_) check(driver().cuDeviceCanAccessPeer(&possible, device_, peer.device_), "seeking peers");
  if (possible == 0) return;
  const CUresult result = current().cuCtxEnablePeerAccess(peer.context_, 0);
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED && result != CUDA_ERROR_TOO_MANY_PEERS) {
    check(result, "enabling peer access");
  }
}

Kernel Context::load(const std::string& cubin, const char* name) const {
  CUmodule module = nullptr;
  check(current().cuModuleLoadData(&module, cubin.data()), "loading a kernel");
  Kernel kernel{decltype(Kernel::module)(module)};
  kernel.function = sibling(kernel, name).function;
  return kernel;
}

Kernel Context::sibling(const Kernel& loaded, const char* name) const {
  Kernel kernel;
  check(current().cuModuleGetFunction(&kernel.function, loaded.module.get(), name), "finding a kernel");
  return kernel;
}

int Context::resident_blocks(const Kernel& kernel, int threads) const {
  int blocks = 0;
  check(current().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, threads, 0), "sizing a launch");
  return blocks;
}

}  // namespace exastep::gpu
