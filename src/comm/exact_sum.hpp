#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "comm/communicator.hpp"

namespace exastep {

/// A sum of doubles without rounding, so that it is the same in any order and on any number of ranks.
/// It is a fixed-point number wide enough for every double, in base 2^32 with room for late carries.
class ExactSum {
 public:
  void add(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t exponent = bits >> 52 & 0x7FF;
    if (exponent == 0x7FF) {
      ++digits_.back();
      return;
    }
    const std::uint64_t mantissa =
        (bits & ((std::uint64_t{1} << 52) - 1)) | (exponent == 0 ? 0 : std::uint64_t{1} << 52);
    const std::uint64_t position = exponent == 0 ? 0 : exponent - 1;
    const std::int64_t sign = bits >> 63 == 0 ? 1 : -1;
    const std::uint64_t above = mantissa >> (32 - position % 32);
    digits_[position / 32] += sign * static_cast<std::int64_t>(mantissa << position % 32 & 0xFFFFFFFF);
    digits_[position / 32 + 1] += sign * static_cast<std::int64_t>(above & 0xFFFFFFFF);
    digits_[position / 32 + 2] += sign * static_cast<std::int64_t>(above >> 32);
    if (++uncarried_ == 1 << 29) carry();
  }

  void add(const ExactSum& other);

  /// Collective. NaN if any term was not finite.
  [[nodiscard]] double total(const Communicator& group) const;

 private:
  void carry();

  /// Digit 0 counts the smallest denormal. The last one counts the terms that were not finite.
  std::array<std::int64_t, 70> digits_{};
  int uncarried_ = 0;
};

}  // namespace exastep
