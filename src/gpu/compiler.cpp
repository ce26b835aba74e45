#include "gpu/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <vector>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/handle.hpp"
#include "gpu/kernel_cache.hpp"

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

std::string compile(const Program& program) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : program.files) {
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  nvrtcProgram created = nullptr;
  const std::string source = fmt::format("#include \"{}\"\n", program.main);
  check(nvrtcCreateProgram(&created, source.c_str(), "kernel.cu", static_cast<int>(names.size()), texts.data(),
                           names.data()));
  const Handle<nvrtcProgram, destroy> owner(created);

  const std::vector<std::string> options = options_for(program);
  std::vector<const char*> arguments;
  arguments.reserve(options.size());
  for (const std::string& option : options) arguments.push_back(option.c_str());
  if (nvrtcCompileProgram(created, static_cast<int>(arguments.size()), arguments.data()) != NVRTC_SUCCESS) {
    throw RunError(fmt::format("NVRTC could not compile {} for sm_{}; is this CUDA toolkit made for that GPU?\n{}",
                               program.main, program.architecture,
                               fetch(created, nvrtcGetProgramLogSize, nvrtcGetProgramLog)));
  }
  return fetch(created, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

std::string compile_cached(const Program& program) {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  std::string key =
      fmt::format("NVRTC {}.{} {} {}\n", major, minor, fmt::join(options_for(program), " "), program.main);
  for (const auto& [name, text] : program.files) key += fmt::format("{}\n{}\n", name, text);
  return cached(cache_folder(), key, [&] { return compile(program); });
}

}  // namespace exastep::gpu
