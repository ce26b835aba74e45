#include "tools/tune/units.hpp"

#include <array>

#include "base/text.hpp"

namespace exastep::tune {
namespace {

struct Prefix {
  const char* symbol;
  const char* name;
  double factor;
};

/// Micro has two letters in Unicode, and public files spell "miliseconds".
constexpr auto prefixes = std::to_array<Prefix>({{"", "", 1},
                                                 {"n", "nano", 1e-9},
                                                 {"u", "micro", 1e-6},
                                                 {"\u00b5", "micro", 1e-6},
                                                 {"\u03bc", "micro", 1e-6},
                                                 {"m", "milli", 1e-3},
                                                 {"m", "mili", 1e-3},
                                                 {"k", "kilo", 1e3},
                                                 {"M", "mega", 1e6},
                                                 {"G", "giga", 1e9}});

struct BaseUnit {
  const char* symbol;
  const char* name;
  Quantity quantity;
  double own_prefix;  ///< The factor of the prefix in exastep's unit.
};

constexpr auto base_units = std::to_array<BaseUnit>({{"s", "second", Quantity::time, 1e-3},
                                                     {"sec", "sec", Quantity::time, 1e-3},
                                                     {"J", "joule", Quantity::energy, 1},
                                                     {"W", "watt", Quantity::power, 1},
                                                     {"Hz", "hertz", Quantity::frequency, 1e6}});

}  // namespace

std::optional<Unit> unit_named(const std::string& text) {
  const std::string lower = lower_case(text);
  for (const BaseUnit& base : base_units) {
    for (const Prefix& prefix : prefixes) {
      const std::string name = std::string(prefix.name) + base.name;
      if (text == std::string(prefix.symbol) + base.symbol || lower == name || lower == name + "s")
        return Unit{base.quantity, prefix.factor / base.own_prefix};
    }
  }
  return std::nullopt;
}

}  // namespace exastep::tune
