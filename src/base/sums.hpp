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

// A `Value` is a double, or a type of several lanes that overloads these three.
EXASTEP_INLINE double chosen(bool condition, double if_so, double otherwise) { return condition ? if_so : otherwise; }
EXASTEP_INLINE double size_of(double value) { return fabs(value); }
EXASTEP_INLINE bool is_zero(double value) { return value == 0; }

/// The front of an exact sum: two numbers that take most terms without loss, at a fraction of the digits' cost.
template <class Value>
struct Expansion {
  Value high{};
  Value low{};

  /// Calls `spill(rest)` with what they cannot hold, which is not finite if the term is not.
  template <class Spill>
  EXASTEP_INLINE void add(Value term, Spill spill) {
    const Value rest = add_exactly(low, add_exactly(high, term));
    if (!is_zero(rest)) spill(rest);
  }

 private:
  /// Knuth's two-sum. Returns what rounding lost.
  static EXASTEP_INLINE Value add_exactly(Value& sum, Value term) {
    const Value before = sum;
    sum = before + term;
    const Value taken = sum - before;
    return (before - (sum - taken)) + (term - taken);
  }
};

/// A sum of squares that cannot overflow or vanish: extreme values are scaled before they are squared.
template <class Value>
struct Squares {
  static constexpr double scale = 0x1p600;

  Value tiny{};  ///< Times the scale squared.
  Value plain{};
  Value huge{};  ///< Over the scale squared.

  EXASTEP_INLINE void add(Value value) {
    const Value size = size_of(value);
    const Value small = chosen(size > Value(1e-100), Value(), size);
    const Value large = chosen(size > Value(1e100), size, Value());
    if (is_zero(small + large)) {
      plain = plain + size * size;
      return;
    }
    merge({square(small * Value(scale)), square(size - small - large), square(large * Value(1 / scale))});
  }

  EXASTEP_INLINE void merge(const Squares& other) {
    tiny = tiny + other.tiny;
    plain = plain + other.plain;
    huge = huge + other.huge;
  }

  static EXASTEP_INLINE Value square(Value value) { return value * value; }
};

}  // namespace exastep
