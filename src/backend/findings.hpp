// The ranges of whole arrays. NVRTC compiles this too.
#pragma once

#include "base/sums.hpp"
#include "equation/operator.hpp"

namespace exastep {

constexpr double largest_double = 0x1.FFFFFFFFFFFFFp1023;

template <class Value>
EXASTEP_INLINE Value greater(Value kept, Value value) {
  return chosen(value > kept, value, kept);
}

/// Unless it is sound, the ends may be anything.
struct ValueRange {
  double least = largest_double;
  double least_positive = largest_double;
  double greatest = -largest_double;
  bool is_sound = true;  ///< Every value is finite, and every label has one.

  EXASTEP_INLINE void merge(const ValueRange& other) {
    least = other.least < least ? other.least : least;
    least_positive = other.least_positive < least_positive ? other.least_positive : least_positive;
    greatest = greater(greatest, other.greatest);
    is_sound = is_sound && other.is_sound;
  }
};

EXASTEP_INLINE ValueRange range_of(double value) { return {value, value > 0 ? value : largest_double, value}; }

/// Adds the value if it is finite, and otherwise notes that.
EXASTEP_INLINE void widen(ValueRange& range, double value) {
  if (size_of(value) <= largest_double) {
    range.merge(range_of(value));
  } else {
    range.is_sound = false;
  }
}

/// Of the values that are numbers.
template <class Value>
struct Extremes {
  Value least{largest_double};
  Value greatest{-largest_double};

  EXASTEP_INLINE void add(Value low, Value high) {
    least = chosen(least > low, low, least);
    greatest = greater(greatest, high);
  }
  EXASTEP_INLINE void merge(const Extremes& other) { add(other.least, other.greatest); }
};

}  // namespace exastep
