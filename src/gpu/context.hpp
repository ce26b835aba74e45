#pragma once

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

struct Kernel {
  Owned<CUmodule, &Driver::cuModuleUnload> module;
  CUfunction function = nullptr;
};

/// One GPU's primary context, which the CUDA runtime, MPI, NCCL and NVSHMEM use too. They keep objects in it until
/// they end, so it is never released. Every call makes it current, so one thread can drive several.
class Context {
 public:
  explicit Context(int ordinal);

  /// Makes this context current, and returns the driver.
  [[nodiscard]] const Driver& current() const;

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] std::string gpu_name() const;
  [[nodiscard]] std::string bus() const;
  /// 90 for compute capability 9.0.
  [[nodiscard]] int architecture() const { return architecture_; }
  [[nodiscard]] int multiprocessors() const { return attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT); }
  [[nodiscard]] std::size_t free_bytes() const;

  [[nodiscard]] std::byte* allocate(std::size_t bytes) const;
  /// Pinned, and visible to every GPU at the same address.
  [[nodiscard]] std::byte* allocate_host(std::size_t bytes) const;
  /// Both first wait for the GPU's work, which may still use the memory.
  void free(std::byte* memory) const noexcept;
  void free_host(std::byte* memory) const noexcept;

  /// Lets copies to another GPU go directly, if the hardware can. Otherwise the driver takes them through the host.
  void open_path_to(const Context& peer) const;

  [[nodiscard]] Kernel load(const std::string& cubin, const char* name) const;
  /// Another kernel of the same code. `loaded` must outlive it.
  [[nodiscard]] Kernel sibling(const Kernel& loaded, const char* name) const;
  /// How many blocks of a kernel one multiprocessor runs at once.
  [[nodiscard]] int resident_blocks(const Kernel& kernel, int threads) const;

 private:
  [[nodiscard]] int attribute(CUdevice_attribute which) const;
  void drain() const noexcept;

  int ordinal_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  int architecture_ = 0;
};

/// Needs no context.
std::string uuid_of(int ordinal);

inline CUdeviceptr address_of(const std::byte* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

}  // namespace exastep::gpu
