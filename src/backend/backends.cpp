#include "backend/backends.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "backend/cpu/cpu_device.hpp"
#include "backend/cuda/module.hpp"
#include "backend/reference/reference_device.hpp"
#include "base/error.hpp"

namespace exastep {
namespace {

/// The module lies beside this library. It stays loaded, since its objects and exceptions may live until exit.
const CudaModule& cuda_module() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&cuda_obstacle), &self);
  const auto path = std::filesystem::path(self.dli_fname).replace_filename("libexastep_cuda.so");
  if (!std::filesystem::exists(path)) {
    throw RunError("this build has no CUDA; put the CUDA toolkit on PATH and configure with -DEXASTEP_CUDA=ON");
  }
  void* module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr) throw RunError(fmt::format("{}; add the CUDA toolkit to LD_LIBRARY_PATH", dlerror()));
  return *reinterpret_cast<decltype(&exastep_cuda_module)>(dlsym(module, "exastep_cuda_module"))();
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

std::unique_ptr<Device> make_device(const std::string& backend, int local_rank) {
  if (backend == "reference") return make_reference_device();
  if (backend == "cpu") return make_cpu_device();
  if (const auto obstacle = cuda_obstacle()) {
    throw RunError(fmt::format("the cuda back end cannot run here: {}. --backend cpu needs no GPU", *obstacle));
  }
  const CudaModule& module = cuda_module();
  return module.open(local_rank % module.count_gpus());
}

}  // namespace exastep
