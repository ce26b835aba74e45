// One number on its way from any array to one of the solver's, or back. NVRTC compiles this too.
#pragma once

#include "backend/findings.hpp"

namespace exastep {

/// What is done to each number.
struct Conversion {
  NumberFormat from;
  NumberFormat to;       ///< Of floating point, or bytes.
  const double* labels;  ///< Rising, each followed by its value.
  Index label_count;
  double factor;
  bool inverts;
};

template <class Number>
EXASTEP_INLINE Number read_as(const char* place) {
#ifdef __CUDACC__
  return *reinterpret_cast<const Number*>(place);
#else
  Number number{};  // A user's array need not be aligned.
  __builtin_memcpy(&number, place, sizeof number);
  return number;
#endif
}

template <class One, class Two, class Four, class Eight>
EXASTEP_INLINE double read_whole(const char* place, int bytes) {
  if (bytes <= 2) return bytes == 1 ? read_as<One>(place) : read_as<Two>(place);
  return bytes == 4 ? static_cast<double>(read_as<Four>(place)) : static_cast<double>(read_as<Eight>(place));
}

EXASTEP_INLINE double read_number(const char* place, NumberFormat format) {
  using Kind = NumberFormat::Kind;
  if (format.kind == Kind::signed_whole) return read_whole<signed char, short, int, long>(place, format.bytes);
  if (format.kind == Kind::unsigned_whole)
    return read_whole<unsigned char, unsigned short, unsigned, unsigned long>(place, format.bytes);
  if (format.kind == Kind::bfloat) return static_cast<float>(read_as<Bf16>(place));
  if (format.bytes == 2) return static_cast<float>(read_as<F16>(place));
  return format.bytes == 4 ? read_as<float>(place) : read_as<double>(place);
}

EXASTEP_INLINE void write_number(char* place, NumberFormat format, double value) {
  const auto single = static_cast<float>(value);
  if (format.bytes == 8) {
    *reinterpret_cast<double*>(place) = value;
  } else if (format.bytes == 4) {
    *reinterpret_cast<float*>(place) = single;
  } else if (format.bytes == 1) {
    *reinterpret_cast<unsigned char*>(place) = static_cast<unsigned char>(value);
  } else {
    *reinterpret_cast<unsigned short*>(place) =
        format.kind == NumberFormat::Kind::bfloat ? Bf16(single).bits : F16(single).bits;
  }
}

EXASTEP_INLINE double value_of_label(const Conversion& how, double label, ValueRange& range) {
  Index low = 0;
  for (Index high = how.label_count - 1; low < high;) {
    const Index middle = (low + high) / 2;
    if (how.labels[2 * middle] < label) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (how.labels[2 * low] != label) range.is_sound = false;
  return how.labels[2 * low + 1];
}

/// The range takes the value before it is scaled.
EXASTEP_INLINE void convert_number(const Conversion& how, char* to, const char* from, ValueRange& range) {
  double value = read_number(from, how.from);
  if (how.label_count > 0) value = value_of_label(how, value, range);
  widen(range, value);
  value *= how.factor;
  // Adding 0 turns -0 into 0, whose inverse is the right infinity.
  write_number(to, how.to, how.inverts ? 1 / (value + 0.0) : value);
}

EXASTEP_INLINE void assign_number(char* place, NumberFormat format, double value, bool adds) {
  write_number(place, format, adds ? read_number(place, format) + value : value);
}

}  // namespace exastep
