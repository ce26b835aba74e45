// CUPTI, loaded when CUDA starts. It is not linked, so that its absence becomes a message and not a silent failure.
#pragma once

#include <cupti.h>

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
  /// These two switch single calls on or off. Older versions lack them.
  CUptiResult (*enable_runtime_call)(CUpti_CallbackId, std::uint8_t) = nullptr;
  CUptiResult (*enable_driver_call)(CUpti_CallbackId, std::uint8_t) = nullptr;

  /// Returns what went wrong, with the remedy.
  std::optional<std::string> load();
};

}  // namespace exastep::profile::trace
