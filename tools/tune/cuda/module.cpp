#include "tools/tune/cuda/module.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <bit>
#include <filesystem>

#include "backend/gpu/cuda_device.hpp"
#include "base/text.hpp"

namespace exastep::tune {
namespace fs = std::filesystem;
namespace {

/// That of the NVRTC in use comes first, since the headers of another version may not compile.
std::optional<fs::path> toolkit_headers() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&nvrtcVersion), &library);
  std::error_code unknown;
  for (const fs::path& root : {fs::canonical(library.dli_fname, unknown).parent_path().parent_path(),
                               fs::path(environment("CUDA_HOME").value_or("/usr/local/cuda")),
                               fs::path(environment("CUDA_PATH").value_or("/usr"))}) {
    if (fs::exists(root / "include/cuda_fp16.h", unknown)) return root / "include";
  }
  return std::nullopt;
}

/// NVRTC has no C library, but has built in what kernels use of these headers.
void add_standard_headers(std::map<std::string, std::string>& headers) {
  for (const char* name : {"assert.h", "cassert", "math.h", "cmath", "stddef.h", "stdio.h", "cstdio", "stdlib.h"})
    headers[name] = "";
  // <cuda/std/cstdint> declares these names too, and both must give them the same types.
  headers["stdint.h"] =
      "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;\n"
      "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
      "typedef unsigned long long uint64_t; typedef int64_t intptr_t; typedef uint64_t uintptr_t;\n";
  headers["cstdint"] =
      "#include <stdint.h>\n"
      "namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t;\n"
      "using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::size_t; }\n";
}

class Code final : public LoadedCode {
 public:
  Code(cuda::CudaDevice& device, const gpu::Binary& binary)
      : device_(device), first_(device.context().load(binary.cubin, binary.symbols.at(0).c_str())) {
    for (const std::string& symbol : binary.symbols) {
      gpu::check(gpu::driver().cuModuleGetFunction(&functions_.emplace_back(), first_.module.get(), symbol.c_str()),
                 "finding a kernel");
    }
  }

  [[nodiscard]] std::optional<std::vector<std::size_t>> signature(std::size_t kernel) const override {
    const auto ask = gpu::driver().cuFuncGetParamInfo;
    if (ask == nullptr) return std::nullopt;
    std::vector<std::size_t> sizes;
    for (std::size_t offset = 0, bytes = 0;; sizes.push_back(bytes)) {
      const CUresult result = ask(functions_[kernel], sizes.size(), &offset, &bytes);
      if (result != CUDA_SUCCESS) return result == CUDA_ERROR_INVALID_VALUE ? std::optional(sizes) : std::nullopt;
    }
  }

  [[nodiscard]] std::span<std::byte> variable(const std::string& name) const override {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (gpu::driver().cuModuleGetGlobal(&address, &bytes, first_.module.get(), name.c_str()) != CUDA_SUCCESS) return {};
    return {std::bit_cast<std::byte*>(address), bytes};
  }

  void launch(std::size_t kernel, const Geometry& geometry, void** arguments) override {
    const auto& [grid, block, shared_bytes] = geometry;
    // More than 48 kB must be asked for.
    if (unsigned& allowed = allowed_bytes_[functions_[kernel]]; shared_bytes > allowed) {
      gpu::check(gpu::driver().cuFuncSetAttribute(functions_[kernel], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                  static_cast<int>(shared_bytes)),
                 "reserving shared memory");
      allowed = shared_bytes;
    }
    const CUlaunchConfig config{grid[0],  grid[1],  grid[2],      block[0],
                                block[1], block[2], shared_bytes, device_.queue(Lane::main).stream().native(),
                                nullptr,  0};
    gpu::check(gpu::driver().cuLaunchKernelEx(&config, functions_[kernel], arguments, nullptr), "launching a kernel");
  }

 private:
  cuda::CudaDevice& device_;
  gpu::Kernel first_;  ///< It owns the module.
  std::vector<CUfunction> functions_;
  std::map<CUfunction, unsigned> allowed_bytes_;
};

class Tools final : public CudaTools {
 public:
  [[nodiscard]] gpu::Binary compile(gpu::Compilation compilation) const override {
    return gpu::compile(with_headers(std::move(compilation)));
  }

  [[nodiscard]] std::optional<std::vector<std::string>> included_files(gpu::Compilation compilation) const override {
    return gpu::included_files(with_headers(std::move(compilation)));
  }

  [[nodiscard]] std::map<std::string, std::string> own_headers() const override {
    std::map<std::string, std::string> headers;
    add_standard_headers(headers);
    headers["exastep/precision.cuh"] = cuda::kernel_files().at("../include/exastep/precision.cuh");
    return headers;
  }

  [[nodiscard]] std::string compiler_version() const override { return gpu::compiler_version(); }

  [[nodiscard]] std::unique_ptr<LoadedCode> load(Device& device, const gpu::Binary& binary) const override {
    return std::make_unique<Code>(dynamic_cast<cuda::CudaDevice&>(device), binary);
  }

 private:
  [[nodiscard]] gpu::Compilation with_headers(gpu::Compilation compilation) const {
    compilation.headers.merge(own_headers());
    if (const auto folder = toolkit_headers()) {
      for (const fs::path& each : {*folder, *folder / "cccl"})
        compilation.options.push_back("--include-path=" + each.string());
    }
    return compilation;
  }
};

}  // namespace
}  // namespace exastep::tune

extern "C" const void* exastep_cuda_tuning() {
  static const exastep::tune::Tools tools;
  return static_cast<const exastep::tune::CudaTools*>(&tools);
}
