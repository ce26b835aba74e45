// The terms of sums that must neither round nor overflow. NVRTC compiles this too.
#pragma once

#include "base/stored.hpp"

namespace exastep {

/// An exact sum is a fixed-point number in base 2^32, wide enough for every double. Digit 0 counts the smallest
/// denormal, and the last one the terms that were not finite.
constexpr int exact_digits = 70;

/// What one double adds to three neighbouring digits.
struct ExactTerm {
  int first = exact_digits - 3;
  long parts[3] = {0, 0, 1};

  EXASTEP_INLINE explicit ExactTerm(double value) {
#ifdef __CUDACC__
    const auto bits = static_cast<unsigned long>(__double_as_longlong(value));
#else
    const auto bits = std::bit_cast<unsigned long>(value);
#endif
    const unsigned long exponent = bits >> 52 & 0x7FF;
    if (exponent == 0x7FF) return;
    const unsigned long mantissa = (bits & ((1UL << 52) - 1)) | (exponent == 0 ? 0 : 1UL << 52);
    const unsigned long position = exponent == 0 ? 0 : exponent - 1;
    const long sign = bits >> 63 == 0 ? 1 : -1;
    const unsigned long above = mantissa >> (32 - position % 32);
    first = static_cast<int>(position / 32);
    parts[0] = sign * static_cast<long>(mantissa << position % 32 & 0xFFFFFFFF);
    parts[1] = sign * static_cast<long>(above & 0xFFFFFFFF);
    parts[2] = sign * static_cast<long>(above >> 32);
  }
};

/// A sum of squares that cannot overflow or vanish: extreme values are scaled before they are squared.
struct Squares {
  static constexpr double scale = 0x1p600;

  double tiny = 0;  ///< Times the scale squared.
  double plain = 0;
  double huge = 0;  ///< Over the scale squared.

  EXASTEP_INLINE void add(double value) {
    const double size = value < 0 ? -value : value;
    if (size > 1e-100 && size < 1e100) {
      plain += value * value;
    } else if (size < 1) {
      tiny += (value * scale) * (value * scale);
    } else {
      huge += (value / scale) * (value / scale);
    }
  }

  EXASTEP_INLINE void merge(const Squares& other) {
    tiny += other.tiny;
    plain += other.plain;
    huge += other.huge;
  }
};

}  // namespace exastep
