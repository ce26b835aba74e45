#include "backend/backends.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <atomic>

#include "backend/cpu/cpu_device.hpp"
#include "backend/gpu/module.hpp"
#include "backend/gpu_presence.hpp"
#include "backend/reference/reference_device.hpp"
#include "base/error.hpp"

namespace exastep {
namespace {

const CudaModule& cuda_module() { return *static_cast<const CudaModule*>(load_module(cuda_module_name)); }

/// Does nothing unless the driver is in the process. One that has not been started refuses, which is harmless.
template <class Argument>
void call_loaded_driver(const char* name, Argument argument) {
  static std::atomic<void*> library = nullptr;
  if (library == nullptr) library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (void* function = library == nullptr ? nullptr : dlsym(library, name))
    reinterpret_cast<int (*)(Argument)>(function)(argument);
}

}  // namespace

const std::vector<std::string>& backend_names() {
  static const std::vector<std::string> names{"reference", "cpu", "cuda"};
  return names;
}

std::optional<std::string> cuda_obstacle() {
  try {
    static_cast<void>(cuda_module().count_gpus());
    return std::nullopt;
  } catch (const RunError& error) {
    return error.what();
  }
}

bool is_gpu_present() { return is_built(cuda_module_name.name) && (!cuda_obstacle() || has_nvidia_gpu()); }

int count_gpus() {
  if (const auto obstacle = cuda_obstacle()) {
    throw RunError(fmt::format("the cuda back end cannot run here: {}. --backend cpu needs no GPU", *obstacle));
  }
  return cuda_module().count_gpus();
}

std::vector<GpuIdentity> visible_gpus() {
  std::vector<GpuIdentity> gpus(cuda_obstacle() ? 0 : count_gpus());
  for (int gpu = 0; gpu < std::ssize(gpus); ++gpu) gpus[gpu] = cuda_module().identify(gpu);
  return gpus;
}

bool has_peer_access(int from, int to) { return cuda_module().has_peer_access(from, to); }

std::shared_ptr<void> keep_current_gpu() {
  void* current = nullptr;
  call_loaded_driver("cuCtxGetCurrent", &current);
  return {current, [](void* kept) { call_loaded_driver("cuCtxSetCurrent", kept); }};
}

std::unique_ptr<Device> make_device(const std::string& backend, int gpu, std::optional<void*> stream) {
  if (backend == "reference") return make_reference_device();
  if (backend == "cpu") return make_cpu_device();
  if (const int count = count_gpus(); gpu < 0 || gpu >= count) {
    throw InputError(fmt::format("there is no GPU {}: {} visible, numbered from 0; check CUDA_VISIBLE_DEVICES", gpu,
                                 count == 1 ? "one is" : fmt::format("{} are", count)));
  }
  return cuda_module().open(gpu, stream);
}

}  // namespace exastep
