// For kernels whose storage and arithmetic types are tuned. `exastep tune` includes it by itself.
//
//   MATH sum = exastep::as<MATH>(0.0F);
//   for (int k = 0; k < taps; ++k) sum = exastep::multiply_add<MATH>(signal[i + k], filter[k], sum);
//   exastep::store(out[i], sum);
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace exastep {

using f64 = double;
using f32 = float;
using f16 = __half;
using bf16 = __nv_bfloat16;

namespace detail {

/// CUDA has no conversion between its two 16-bit types. Each fits f32 exactly.
template <class To, class From>
struct Conversion {
  static __device__ __forceinline__ To of(From value) { return static_cast<To>(value); }
};

template <class To>
struct Conversion<To, f16> {
  static __device__ __forceinline__ To of(f16 value) { return static_cast<To>(__half2float(value)); }
};

template <class To>
struct Conversion<To, bf16> {
  static __device__ __forceinline__ To of(bf16 value) { return static_cast<To>(__bfloat162float(value)); }
};

template <>
struct Conversion<f16, f16> {
  static __device__ __forceinline__ f16 of(f16 value) { return value; }
};

template <>
struct Conversion<bf16, bf16> {
  static __device__ __forceinline__ bf16 of(bf16 value) { return value; }
};

__device__ __forceinline__ f64 fused(f64 a, f64 b, f64 c) { return fma(a, b, c); }
__device__ __forceinline__ f32 fused(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
__device__ __forceinline__ f16 fused(f16 a, f16 b, f16 c) { return __hfma(a, b, c); }

__device__ __forceinline__ bf16 fused(bf16 a, bf16 b, bf16 c) {
#if __CUDA_ARCH__ >= 800
  return __hfma(a, b, c);
#else
  return __float2bfloat16(fmaf(__bfloat162float(a), __bfloat162float(b), __bfloat162float(c)));
#endif
}

}  // namespace detail

/// Any of the four types, or a literal, as any other, rounded to the nearest.
template <class To, class From>
__device__ __forceinline__ To as(From value) {
  return detail::Conversion<To, From>::of(value);
}

/// Assigns, in the type of `place`.
template <class Stored, class From>
__device__ __forceinline__ void store(Stored& place, From value) {
  place = as<Stored>(value);
}

/// a * b + c in `Math`, whatever their types.
template <class Math, class A, class B, class C>
__device__ __forceinline__ Math multiply_add(A a, B b, C c) {
  return detail::fused(as<Math>(a), as<Math>(b), as<Math>(c));
}

}  // namespace exastep
