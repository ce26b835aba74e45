#pragma once

#include <chrono>

namespace exastep {

/// On a steady clock that starts at the first call.
inline double seconds_now() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace exastep
