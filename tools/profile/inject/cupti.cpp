#include "tools/profile/inject/cupti.hpp"

#include <dlfcn.h>

namespace exastep::profile::trace {

std::optional<std::string> Cupti::load() {
  // By name first: a program such as PyTorch brings its own copy, and a process must not run two.
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  if (library == nullptr) library = dlopen((EXASTEP_CUPTI_FOLDER "/" + name).c_str(), RTLD_NOW);
  const auto find = [&]<class Function>(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(dlsym(library, symbol));
    return function != nullptr;
  };
  if (library == nullptr || !find(register_callbacks, "cuptiActivityRegisterCallbacks") ||
      !find(enable, "cuptiActivityEnable") || !find(flush, "cuptiActivityFlushAll") ||
      !find(next_record, "cuptiActivityGetNextRecord") || !find(count_dropped, "cuptiActivityGetNumDroppedRecords") ||
      !find(call_name, "cuptiGetCallbackName") || !find(result_text, "cuptiGetResultString") ||
      !find(set_thread_id_type, "cuptiSetThreadIdType")) {
    return std::string("CUPTI cannot be loaded: ") + dlerror() + "; add the folder of " + name +
           " to LD_LIBRARY_PATH (in the CUDA toolkit it is lib64 or extras/CUPTI/lib64)";
  }
  find(enable_runtime_call, "cuptiActivityEnableRuntimeApi");
  find(enable_driver_call, "cuptiActivityEnableDriverApi");
  return std::nullopt;
}

}  // namespace exastep::profile::trace
