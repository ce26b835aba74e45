// CUPTI, loaded when CUDA starts. It is not linked, so that its absence becomes a message and not a silent failure.
#pragma once

#include <cupti.h>
#include <dlfcn.h>

#include <optional>
#include <string>

namespace exastep::profile::trace {

struct Cupti {
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks = nullptr;
  decltype(&cuptiActivityEnable) enable = nullptr;
  decltype(&cuptiActivityFlushAll) flush = nullptr;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiActivityGetNumDroppedRecords) count_dropped = nullptr;
  decltype(&cuptiGetCallbackName) call_name = nullptr;
  decltype(&cuptiGetResultString) result_text = nullptr;
  decltype(&cuptiSetThreadIdType) set_thread_id_type = nullptr;
  /// Older versions cannot switch single calls on or off.
  CUptiResult (*enable_runtime_call)(CUpti_CallbackId, std::uint8_t) = nullptr;
  CUptiResult (*enable_driver_call)(CUpti_CallbackId, std::uint8_t) = nullptr;

  /// Returns what went wrong, with the remedy.
  std::optional<std::string> load() {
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
};

}  // namespace exastep::profile::trace
