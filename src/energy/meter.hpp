#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace exastep {

/// Joules with their uncertainty, or why there are none.
struct Energy {
  std::optional<double> joules;
  std::optional<double> uncertainty;
  std::string reason;
};

/// The energy of one repeat of some short work on the GPU at a PCI address. `batch` does the work for a few
/// milliseconds, waits for it, and returns how often it did it. It is called for about `seconds`.
Energy meter_repeats(const std::string& bus, const std::function<std::int64_t()>& batch, double seconds = 1);

}  // namespace exastep
