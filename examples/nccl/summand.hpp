// What the three layouts share: one GPU's part in an all-reduce, and the check of its result.
#pragma once

#include <cuda_runtime_api.h>
#include <nccl.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

[[noreturn]] inline void fail(const char* cause) {
  static_cast<void>(std::fprintf(stderr, "%s\n", cause));
  std::_Exit(EXIT_FAILURE);  // The launcher then ends the other ranks.
}

inline void check(cudaError_t result) {
  if (result != cudaSuccess) fail(cudaGetErrorString(result));
}

inline void check(ncclResult_t result) {
  if (result != ncclSuccess) fail(ncclGetLastError(nullptr));
}

inline int count_gpus() {
  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  return gpus;
}

/// NCCL rank r gives (r + 1) * i as element i.
class Summand {
 public:
  Summand(int gpu, int rank) : gpu_(gpu), rank_(rank) {
    std::vector<long> values(count);
    for (long i = 0; i < count; ++i) values[i] = (rank + 1) * i;
    check(cudaSetDevice(gpu));
    check(cudaStreamCreate(&stream_));
    check(cudaMalloc(&values_, count * sizeof(long)));
    check(cudaMemcpy(values_, values.data(), count * sizeof(long), cudaMemcpyHostToDevice));
  }

  void all_reduce(ncclComm_t communicator) const {
    check(ncclAllReduce(values_, values_, count, ncclInt64, ncclSum, communicator, stream_));
  }

  /// Ends the program if any sum is wrong.
  void check_sum(long ranks) const {
    std::vector<long> sums(count);
    check(cudaSetDevice(gpu_));
    check(cudaStreamSynchronize(stream_));
    check(cudaMemcpy(sums.data(), values_, count * sizeof(long), cudaMemcpyDeviceToHost));
    for (long i = 0; i < count; ++i) {
      if (sums[i] != ranks * (ranks + 1) / 2 * i) fail("a sum is wrong");
    }
    std::printf("NCCL rank %d of %ld, on GPU %d: all %ld sums are right\n", rank_, ranks, gpu_, count);
  }

 private:
  static constexpr long count = 1 << 20;

  int gpu_;
  int rank_;
  cudaStream_t stream_ = nullptr;
  void* values_ = nullptr;
};
