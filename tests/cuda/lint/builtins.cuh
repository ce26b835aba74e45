// What NVRTC predefines, declared so that clang-tidy can read the kernels without the CUDA headers.
#pragma once
#pragma clang system_header

#define __CUDACC__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

#include <__clang_cuda_builtin_vars.h>

#pragma clang force_cuda_host_device begin
struct uint4 {
  unsigned x, y, z, w;
};
struct uint2 {
  unsigned x, y;
};
struct float2 {
  float x, y;
};
int ilogb(double);
unsigned __float_as_uint(float);
float __uint_as_float(unsigned);
template <class T>
void __stwb(T*, T);
template <class T>
T __ldg(const T*);
template <class T>
T __shfl_up_sync(unsigned, T, int);
template <class T>
T __shfl_down_sync(unsigned, T, int);
template <class T>
T __shfl_xor_sync(unsigned, T, int);
template <class T>
T __shfl_sync(unsigned, T, int, int = 32);
template <class T>
T max(T, T);
template <class T>
T min(T, T);
double sqrt(double);
double sin(double);
template <class T>
T fma(T, T, T);
unsigned __umulhi(unsigned, unsigned);
float fminf(float, float);
float fmaxf(float, float);
long long atomicMax(long long*, long long);
int __any_sync(unsigned, bool);
unsigned __ballot_sync(unsigned, bool);
int __all_sync(unsigned, int);
int __float_as_int(float);
float fabsf(float);
int __syncthreads_or(int);
int __ffs(int);
double fabs(double);
int __popcll(unsigned long long);
int __double2hiint(double);
double __hiloint2double(int, int);
void __syncwarp();
void __threadfence();
double atomicAdd(double*, double);
unsigned long long atomicAdd(unsigned long long*, unsigned long long);
long long __double_as_longlong(double);
unsigned long long atomicCAS(unsigned long long*, unsigned long long, unsigned long long);
unsigned atomicInc(unsigned*, unsigned);
unsigned long long atomicExch(unsigned long long*, unsigned long long);
double __longlong_as_double(long long);
unsigned long __cvta_generic_to_shared(const void*);
#pragma clang force_cuda_host_device end
