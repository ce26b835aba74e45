#include "backend/gpu/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/error.hpp"

namespace exastep::gpu {
namespace {

std::string describe(const Driver& functions, CUresult result) {
  const char* text = nullptr;
  functions.cuGetErrorString(result, &text);
  return fmt::format("{} (CUDA error {})", text == nullptr ? "unknown" : text, static_cast<int>(result));
}

template <class Function>
void find(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (function == nullptr) throw RunError(fmt::format("the NVIDIA driver lacks {}; update it", symbol));
}

Driver load() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw RunError(fmt::format("no NVIDIA driver could be loaded ({})", dlerror()));
  Driver functions;
#define EXASTEP_QUOTE(name) #name
#define EXASTEP_FIND(name) find(library, EXASTEP_QUOTE(name), functions.name);
  EXASTEP_DRIVER_FUNCTIONS(EXASTEP_FIND)
  functions.cuFuncGetParamInfo =
      reinterpret_cast<decltype(Driver::cuFuncGetParamInfo)>(dlsym(library, "cuFuncGetParamInfo"));
  functions.cuCtxGetId = reinterpret_cast<decltype(Driver::cuCtxGetId)>(dlsym(library, "cuCtxGetId"));
  const CUresult started = functions.cuInit(0);
  if (started != CUDA_SUCCESS) throw RunError(fmt::format("the NVIDIA driver says: {}", describe(functions, started)));

  functions.cuDriverGetVersion(&functions.version);
  const int version = functions.version;
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw RunError(
        fmt::format("the driver supports CUDA {}, but this build uses CUDA {}; update the driver or build "
                    "with an older toolkit",
                    version / 1000, CUDA_VERSION / 1000));
  }
  return functions;
}

}  // namespace

const Driver& driver() {
  static const Driver functions = load();
  return functions;
}

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
  throw RunError(fmt::format("the GPU failed while {}: {}", action, describe(driver(), result)));
}

}  // namespace exastep::gpu
