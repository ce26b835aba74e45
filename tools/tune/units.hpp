#pragma once

#include <optional>
#include <string>

namespace exastep::tune {

enum class Quantity { time, energy, power, frequency };

struct Unit {
  Quantity quantity;
  double size;  ///< In ms, J, W or MHz.
};

/// From a symbol such as "us" or "mJ", or a name such as "Microseconds". T4 leaves a unit's spelling free.
std::optional<Unit> unit_named(const std::string& text);

}  // namespace exastep::tune
