// Calls NVML's functions by name, so that exastep starts without a driver. Its enums are ints, and 0 is success.
#pragma once

#include <optional>

namespace exastep::nvml {

constexpr int not_supported = 3;
constexpr int no_permission = 4;
constexpr int function_not_found = 13;

/// Null if the library or the function is missing.
void* function(const char* name);

template <class... Given>
int call(const char* name, Given... given) {
  void* found = function(name);
  return found == nullptr ? function_not_found : reinterpret_cast<int (*)(Given...)>(found)(given...);
}

/// For functions whose last argument takes the answer.
template <class Answer, class... Given>
std::optional<Answer> ask(const char* name, Given... given) {
  Answer answer{};
  return call(name, given..., &answer) == 0 ? std::optional(answer) : std::nullopt;
}

}  // namespace exastep::nvml
