// What the tuner needs of CUDA beyond a Device. It is part of libexastep_cuda.so.
#pragma once

#include <array>

#include "backend/device.hpp"
#include "backend/gpu/cuda/compilation.hpp"

namespace exastep::tune {

struct Geometry {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
};

/// A user's machine code on a GPU. Kernels are numbered as in its Binary. Calls throw RunError.
class LoadedCode {
 public:
  virtual ~LoadedCode() = default;

  /// The bytes of each argument; nothing if the driver cannot tell.
  [[nodiscard]] virtual std::optional<std::vector<std::size_t>> signature(std::size_t kernel) const = 0;
  /// Empty if there is no such __constant__ or __device__ variable.
  [[nodiscard]] virtual std::span<std::byte> variable(const std::string& name) const = 0;
  /// On the device's main queue.
  virtual void launch(std::size_t kernel, const Geometry& geometry, void** arguments) = 0;
};

class CudaTools {
 public:
  virtual ~CudaTools() = default;

  /// Adds the toolkit's headers and exastep's. It needs no GPU.
  [[nodiscard]] virtual gpu::Binary compile(gpu::Compilation compilation) const = 0;
  /// The files that `compile` would read; nothing if the compiler does not tell.
  [[nodiscard]] virtual std::optional<std::vector<std::string>> included_files(gpu::Compilation compilation) const = 0;
  [[nodiscard]] virtual std::string compiler_version() const = 0;
  /// The texts of exastep's headers, by the name that #include uses.
  [[nodiscard]] virtual std::map<std::string, std::string> own_headers() const = 0;
  /// The device must outlive it.
  [[nodiscard]] virtual std::unique_ptr<LoadedCode> load(Device& device, const gpu::Binary& binary) const = 0;
};

/// Throws RunError if this build has no CUDA.
const CudaTools& cuda_tools();

}  // namespace exastep::tune
