#include "backend/gpu/cuda/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <vector>

#include "backend/gpu/cuda/kernel_cache.hpp"
#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/handle.hpp"

namespace exastep::gpu {
namespace {

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw RunError(fmt::format("NVRTC failed: {}", nvrtcGetErrorString(result)));
}

nvrtcResult destroy(nvrtcProgram program) { return nvrtcDestroyProgram(&program); }

template <class Size, class Get>
std::string fetch(nvrtcProgram program, Size size_of, Get get) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

std::vector<std::string> options_for(const Program& program) {
  return {"--std=c++17",
          "--fmad=false",
          "--ftz=false",
          "--prec-div=true",
          "--device-as-default-execution-space",
          fmt::format("--gpu-architecture=sm_{}", program.architecture)};
}

}  // namespace

Binary compile(const Compilation& compilation) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : compilation.headers) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  nvrtcProgram created = nullptr;
  check(nvrtcCreateProgram(&created, compilation.text.c_str(), compilation.name.c_str(), static_cast<int>(names.size()),
                           texts.data(), names.data()));
  const Handle<nvrtcProgram, destroy> owner(created);
  for (const std::string& kernel : compilation.kernels) check(nvrtcAddNameExpression(created, kernel.c_str()));

  std::vector<const char*> arguments;
  arguments.reserve(compilation.options.size());
  for (const std::string& option : compilation.options) arguments.push_back(option.c_str());
  Binary binary;
  const nvrtcResult result = nvrtcCompileProgram(created, static_cast<int>(arguments.size()), arguments.data());
  if (result != NVRTC_SUCCESS) {
    binary.failure = fetch(created, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    std::erase(binary.failure, '\0');
    if (binary.failure.empty()) binary.failure = nvrtcGetErrorString(result);
    return binary;
  }
  binary.cubin = fetch(created, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  for (const std::string& kernel : compilation.kernels) {
    const char* symbol = nullptr;
    check(nvrtcGetLoweredName(created, kernel.c_str(), &symbol));
    binary.symbols.emplace_back(symbol);
  }
  return binary;
}

std::string compiler_version() {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  return fmt::format("NVRTC {}.{}", major, minor);
}

std::string compile(const Program& program) {
  Binary binary = compile(
      Compilation{"kernel.cu", fmt::format("#include \"{}\"\n", program.main), program.files, options_for(program)});
  if (binary.failure.empty()) return std::move(binary.cubin);
  throw RunError(
      fmt::format("NVRTC could not compile {} for sm_{}; is this CUDA toolkit made for that GPU? "
                  "--backend cpu needs none\n{}",
                  program.main, program.architecture, binary.failure));
}

std::string compile_cached(const Program& program) {
  std::string key = fmt::format("{} {} {}\n", compiler_version(), fmt::join(options_for(program), " "), program.main);
  for (const auto& [name, text] : program.files) key += fmt::format("{}\n{}\n", name, text);
  return cached(cache_folder(), key, [&] { return compile(program); });
}

}  // namespace exastep::gpu
