#include "tools/bench/payload/number_type.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace exastep::bench {
namespace {

int fraction_bits(const NumberType& type) { return 8 * type.bytes - 1 - type.exponent_bits; }

/// That of the least normal number, which subnormal ones share.
int least_exponent(const NumberType& type) { return 2 - (1 << (type.exponent_bits - 1)); }

int exponent_of(const NumberType& type, double value) { return std::max(std::ilogb(value), least_exponent(type)); }

}  // namespace

void NumberType::encode(double value, std::byte* element) const {
  auto bits = static_cast<std::uint64_t>(value);
  if (exponent_bits > 0) {
    // The significand's leading 1 carries into the exponent's field, as does one that rounds up to 2.
    const int exponent = exponent_of(*this, value);
    bits = (static_cast<std::uint64_t>(exponent - least_exponent(*this)) << fraction_bits(*this)) +
           std::llrint(std::ldexp(value, fraction_bits(*this) - exponent));
  }
  std::memcpy(element, &bits, bytes);
}

double NumberType::decode(const std::byte* element) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, bytes);
  if (exponent_bits == 0) return static_cast<double>(bits);
  // A sign bit counts as more exponent, so a negative number comes out huge: wrong in either case.
  const std::uint64_t steps = std::max<std::uint64_t>(bits >> fraction_bits(*this), 1) - 1;
  return std::ldexp(static_cast<double>(bits - (steps << fraction_bits(*this))),
                    static_cast<int>(steps) + least_exponent(*this) - fraction_bits(*this));
}

double NumberType::rounding_error(double value) const {
  return exponent_bits == 0 ? 0 : std::ldexp(0.5, exponent_of(*this, value) - fraction_bits(*this));
}

}  // namespace exastep::bench
