#pragma once

#include <array>
#include <span>
#include <string>

#include "base/handle.hpp"
#include "gpu/driver.hpp"

namespace exastep::gpu {

template <auto Function, class Value>
CUresult release(Value value) {
  return (driver().*Function)(value);
}

template <class Value, auto Function>
using Owned = Handle<Value, release<Function, Value>>;

using Event = Owned<CUevent, &Driver::cuEventDestroy>;

struct Kernel {
  Owned<CUmodule, &Driver::cuModuleUnload> module;
  CUfunction function = nullptr;
};

struct Launch {
  unsigned blocks_x = 1;
  unsigned blocks_y = 1;
  unsigned threads = 1;
  /// Lets the kernel start once the one before it says so. Ignored before compute capability 9.0.
  bool overlaps_previous = false;
};

/// An ordered queue of work on one GPU. Every call makes that GPU current, so one thread can drive several.
class Stream {
 public:
  explicit Stream(int ordinal);

  [[nodiscard]] std::string gpu_name() const;
  /// 90 for compute capability 9.0.
  [[nodiscard]] int architecture() const { return architecture_; }
  [[nodiscard]] int multiprocessors() const { return attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); }
  [[nodiscard]] std::size_t free_bytes() const;

  /// Zeroed in stream order.
  [[nodiscard]] std::byte* allocate(std::size_t bytes) const;
  /// Pinned, and visible to every GPU at the same address.
  [[nodiscard]] std::byte* allocate_host(std::size_t bytes) const;
  /// Both first wait for queued work, which may still use the memory.
  void free(std::byte* memory) const noexcept;
  void free_host(std::byte* memory) const noexcept;

  /// Returns when the copy is done.
  void upload(std::byte* to, std::span<const std::byte> from) const;

  [[nodiscard]] Kernel load(const std::string& cubin, const char* name) const;
  /// How many blocks of a kernel one multiprocessor runs at once.
  [[nodiscard]] int resident_blocks(const Kernel& kernel, int threads) const;

  template <class... Arguments>
  void launch(const Kernel& kernel, const Launch& shape, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> addresses{&arguments...};
    launch_with(kernel, shape, addresses.data());
  }

  [[nodiscard]] Event make_event() const;
  void record(const Event& event) const;
  void wait() const;

 private:
  [[nodiscard]] const Driver& current() const;
  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  void launch_with(const Kernel& kernel, const Launch& shape, void** arguments) const;
  void drain() const noexcept;

  Owned<CUdevice, &Driver::cuDevicePrimaryCtxRelease> device_;
  CUcontext context_ = nullptr;
  Owned<CUstream, &Driver::cuStreamDestroy> stream_;
  int architecture_ = 0;
};

}  // namespace exastep::gpu
