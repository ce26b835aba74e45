// c = a + b. The tuner defines block_size_x and per_thread.
__global__ void vector_add(float* c, const float* a, const float* b, long n) {
  const long first = static_cast<long>(blockIdx.x) * block_size_x * per_thread + threadIdx.x;
  float sums[per_thread];
  // All loads come before any store, so that they are in flight together.
#pragma unroll
  for (long k = 0; k < per_thread; ++k) {
    const long i = first + k * block_size_x;
    sums[k] = i < n ? a[i] + b[i] : 0;
  }
#pragma unroll
  for (long k = 0; k < per_thread; ++k) {
    const long i = first + k * block_size_x;
    if (i < n) c[i] = sums[k];
  }
}
