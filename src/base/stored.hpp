// The types that a field is stored in, and the way to and from those of its arithmetic. NVRTC compiles this too.
#pragma once

#ifdef __CUDACC__
#define EXASTEP_INLINE __device__ __forceinline__
#define EXASTEP_UNROLL _Pragma("unroll")
#else
#include <bit>
#include <cmath>
#define EXASTEP_INLINE inline __attribute__((always_inline))
#define EXASTEP_UNROLL _Pragma("GCC unroll 6")
#endif

namespace exastep {

/// Both round to the nearest value, and ties to even, as `float` does.
struct F16 {
  unsigned short bits;

  F16() = default;
#ifdef __CUDACC__
  EXASTEP_INLINE explicit F16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }

  EXASTEP_INLINE explicit operator float() const {
    float value = 0;  // NOLINT(misc-const-correctness): the assembly writes it
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  EXASTEP_INLINE explicit F16(float value) : bits(std::bit_cast<unsigned short>(static_cast<_Float16>(value))) {}
  EXASTEP_INLINE explicit operator float() const { return std::bit_cast<_Float16>(bits); }
#endif
};

struct Bf16 {
  unsigned short bits;

  Bf16() = default;
#ifdef __CUDACC__
  EXASTEP_INLINE explicit Bf16(float value) {
#if __CUDA_ARCH__ >= 800
    // The conversion of a pair runs at four times the rate of a single one.
    unsigned pair = 0;  // NOLINT(misc-const-correctness): the assembly writes it
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(value), "f"(0.0F));
    bits = pair >> 16;
#else
    bits = upper_half(__float_as_uint(value));
#endif
  }

  EXASTEP_INLINE explicit operator float() const { return __uint_as_float(unsigned{bits} << 16); }
#else
  EXASTEP_INLINE explicit Bf16(float value) : bits(upper_half(std::bit_cast<unsigned>(value))) {}
  EXASTEP_INLINE explicit operator float() const { return std::bit_cast<float>(unsigned{bits} << 16); }
#endif

  static EXASTEP_INLINE unsigned short upper_half(unsigned whole) {
    const bool is_nan = (whole & 0x7FFFFFFFU) > 0x7F800000U;
    return is_nan ? 0x7FFFU : (whole + 0x7FFFU + (whole >> 16 & 1U)) >> 16;
  }
};

/// How any number is stored. Truth values count as unsigned.
struct NumberFormat {
  enum class Kind { unsigned_whole, signed_whole, real, bfloat };

  Kind kind = Kind::real;
  int bytes = 8;
};

/// The type of the arithmetic on a stored type.
template <class Stored>
struct Arithmetic {
  using Type = float;
};

template <>
struct Arithmetic<double> {
  using Type = double;
};

template <class Stored>
using RealOf = typename Arithmetic<Stored>::Type;  // NOLINT(readability-redundant-typename): NVRTC reads this as C++17

/// A value as it is after being stored.
template <class Stored>
EXASTEP_INLINE RealOf<Stored> as_stored(RealOf<Stored> value) {
  return static_cast<RealOf<Stored>>(static_cast<Stored>(value));
}

}  // namespace exastep
