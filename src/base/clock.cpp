#include "base/clock.hpp"

#include <chrono>

// Not inline: each module would then start a clock of its own.
double exastep::seconds_now() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
