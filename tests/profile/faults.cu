// Kernels with one planted fault each, and some with none. tests/samples/ncu-faults-h100.csv is ncu's export of them.
#include <cstddef>
#include <cstdio>

namespace {

constexpr unsigned count = 1U << 26;

__device__ unsigned thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class Real>
__device__ Real arithmetic(Real seed, int rounds) {
  Real a = seed;
  Real b = seed + 1;
  Real c = seed + 2;
  Real d = seed + 3;
#pragma unroll 32
  for (int i = 0; i < rounds; ++i) {
    a = a * a + seed;
    b = b * b + seed;
    c = c * c + seed;
    d = d * d + seed;
  }
  return a + b + c + d;
}

__device__ unsigned scrambled(unsigned number) {
  number *= 2654435761U;
  return (number ^ number >> 15) * 2246822519U;
}

}  // namespace

extern "C" {

__global__ void clean_copy(const float4* in, float4* out) { out[thread_in_grid()] = in[thread_in_grid()]; }

__global__ void clean_floats(float* out) { out[thread_in_grid()] = arithmetic(out[thread_in_grid()], 2048); }

__global__ void clean_doubles(double* out) { out[thread_in_grid()] = arithmetic(out[thread_in_grid()], 1024); }

// Atomics, but no two on one address.
__global__ void clean_atomics(const float* in, float* out) { atomicAdd(out + thread_in_grid(), in[thread_in_grid()]); }

__global__ void strided_loads(const float* in, float* out) {
  out[thread_in_grid()] = in[std::size_t{thread_in_grid()} * 8];
}

__global__ void strided_stores(const float* in, float* out) {
  constexpr unsigned side = 8192;
  out[thread_in_grid() % side * side + thread_in_grid() / side] = in[thread_in_grid()];
}

__global__ void byte_copy(const char* in, char* out) {
  for (unsigned i = thread_in_grid(); i < count; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void __launch_bounds__(1024, 2) spilling(float* out, int rounds) {
  constexpr int live = 48;
  float held[live];
#pragma unroll
  for (int i = 0; i < live; ++i) held[i] = out[thread_in_grid() + i * 1024];
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < live; ++i) held[i] = held[i] * held[(i + 7) % live] + 1;
  }
  float sum = 0;
#pragma unroll
  for (const float each : held) sum += each;
  out[count / 2 + thread_in_grid()] = sum;
}

__global__ void few_blocks(float* out) { out[thread_in_grid()] = arithmetic(out[thread_in_grid()], 8192); }

__global__ void one_block_too_many(float* out) { out[thread_in_grid()] = arithmetic(out[thread_in_grid()], 8192); }

__global__ void greedy_for_shared(const float4* in, float4* out) { out[thread_in_grid()] = in[thread_in_grid()]; }

__global__ void tiny_blocks(const float* in, float* out) {
  for (unsigned i = thread_in_grid(); i < count; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void one_bank(float* out, int rounds) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = out[blockIdx.x];
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < rounds; ++i) sum += tile[threadIdx.x][(threadIdx.y + i) % 32];
  out[count / 2 + blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x] = sum;
}

__global__ void one_lane_in_eight(float* out) {
  const float seed = out[thread_in_grid()];
  out[thread_in_grid()] = threadIdx.x % 8 == 0 ? arithmetic(seed, 1024) : seed;
}

__global__ void one_warp_works(float* out, int rounds) {
  __shared__ float passed[32];
  float value = out[thread_in_grid()];
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x < 32) passed[threadIdx.x] = arithmetic(value, 64);
    __syncthreads();
    value += passed[threadIdx.x % 32];
    __syncthreads();
  }
  out[thread_in_grid()] = value;
}

__global__ void four_bins(unsigned* bins) { atomicAdd(bins + (scrambled(thread_in_grid()) >> 30), thread_in_grid()); }

__global__ void one_shared_bin(const unsigned* in, unsigned* out, int rounds) {
  __shared__ unsigned bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  const unsigned value = in[thread_in_grid()];
  for (int round = 0; round < rounds; ++round) atomicAdd(bins + (value + round) % 256, threadIdx.x);
  __syncthreads();
  out[thread_in_grid()] = bins[threadIdx.x];
}

}  // extern "C"

int main() {
  cudaDeviceProp gpu{};
  float* in = nullptr;
  float* out = nullptr;
  cudaGetDeviceProperties(&gpu, 0);
  for (float** array : {&in, &out}) {
    cudaMalloc(array, count * sizeof(float));
    cudaMemset(*array, 0, count * sizeof(float));
  }
  const int sms = gpu.multiProcessorCount;
  const int greedy_bytes = static_cast<int>(gpu.sharedMemPerBlockOptin);
  cudaFuncSetAttribute(greedy_for_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, greedy_bytes);
  int resident = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, one_block_too_many, 1024, 0);
  auto* in4 = reinterpret_cast<float4*>(in);
  auto* out4 = reinterpret_cast<float4*>(out);

  clean_copy<<<count / 1024, 256>>>(in4, out4);
  clean_floats<<<sms * 64, 256>>>(out);
  clean_doubles<<<sms * 64, 256>>>(reinterpret_cast<double*>(out));
  clean_atomics<<<count / 256, 256>>>(in, out);
  strided_loads<<<count / 8 / 256, 256>>>(in, out);
  strided_stores<<<count / 256, 256>>>(in, out);
  byte_copy<<<sms * 8, 256>>>(reinterpret_cast<char*>(in), reinterpret_cast<char*>(out));
  spilling<<<sms * 8, 1024>>>(out, 32);
  few_blocks<<<8, 1024>>>(out);
  one_block_too_many<<<sms * resident + 1, 1024>>>(out);
  greedy_for_shared<<<count / 1024, 256, greedy_bytes>>>(in4, out4);
  tiny_blocks<<<sms * 256, 16>>>(in, out);
  one_bank<<<sms * 16, dim3(32, 32)>>>(out, 32);
  one_lane_in_eight<<<sms * 64, 256>>>(out);
  one_warp_works<<<sms * 8, 1024>>>(out, 32);
  four_bins<<<count / 16 / 256, 256>>>(reinterpret_cast<unsigned*>(out));
  one_shared_bin<<<sms * 32, 256>>>(reinterpret_cast<unsigned*>(in), reinterpret_cast<unsigned*>(out), 32);
  const cudaError_t launched = cudaGetLastError();
  const cudaError_t result = launched == cudaSuccess ? cudaDeviceSynchronize() : launched;
  std::puts(cudaGetErrorString(result));
  return result == cudaSuccess ? 0 : 1;
}
