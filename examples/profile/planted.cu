// A smoothing stencil with two planted faults, for `exastep profile --check` to find:
//   mpirun -n 2 exastep profile --check -- planted overrun
//   mpirun -n 2 exastep profile --check --tool racecheck -- planted race
// `planted none` is the mended program. Build it with -lineinfo, or the faults have no source lines.
#include <cstdio>
#include <string>

namespace {

constexpr int threads = 128;
constexpr int nodes = 4 * threads;
constexpr int reach = 2;

/// `field` has `halo` more nodes at each end, and must have `reach`.
__global__ void smooth(const float* field, float* next, int halo) {
  const int node = halo + static_cast<int>(blockIdx.x * threads + threadIdx.x);
  float sum = 0;
  for (int offset = 0; offset <= reach; ++offset) {
    sum += field[node + offset];  // The overrun: past the end of a halo that is too thin.
  }
  next[node] = sum / (reach + 1);
}

__global__ void difference(const float* field, float* next, bool waits) {
  __shared__ float tile[threads];
  const unsigned node = blockIdx.x * threads + threadIdx.x;
  tile[threadIdx.x] = field[node];
  if (waits) __syncthreads();
  next[node] = tile[(threadIdx.x + 1) % threads] - field[node];  // The race: the neighbour may not have written yet.
}

}  // namespace

int main(int count, char** words) {
  const std::string fault = count == 2 ? words[1] : "";
  if (fault != "overrun" && fault != "race" && fault != "none") {
    static_cast<void>(std::fprintf(stderr, "usage: planted overrun|race|none\n"));
    return 2;
  }
  const int halo = fault == "overrun" ? 1 : reach;
  const std::size_t bytes = (nodes + 2 * halo) * sizeof(float);
  float* field = nullptr;
  float* next = nullptr;
  cudaMalloc(&field, bytes);
  cudaMalloc(&next, bytes);
  cudaMemset(field, 0, bytes);
  for (int step = 0; step < 3; ++step) {
    difference<<<nodes / threads, threads>>>(field, next, fault != "race");
    smooth<<<nodes / threads, threads>>>(field, next, halo);
  }
  const cudaError_t result = cudaDeviceSynchronize();
  cudaFree(field);
  cudaFree(next);
  std::printf("planted: %s\n", cudaGetErrorString(result));
  return result == cudaSuccess ? 0 : 1;
}
