// A dot product in two kernels, which move 16 bytes an element, or in one, which moves 8. `quads` counts float4s.
namespace {

__device__ float4 product(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }

/// Adds all of `term(i)` to the total.
template <class Term>
__device__ void add_up(double* total, int quads, Term term) {
  float sum = 0;
  for (unsigned i = blockIdx.x * block_size_x + threadIdx.x; i < quads; i += gridDim.x * block_size_x) {
    const float4 quad = term(i);
    sum += (quad.x + quad.y) + (quad.z + quad.w);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, static_cast<double>(sum));
}

}  // namespace

__global__ void multiply(float4* products, const float4* a, const float4* b, int quads) {
  const unsigned i = blockIdx.x * block_size_x + threadIdx.x;
  if (i < quads) products[i] = product(a[i], b[i]);
}

__global__ void sum(double* total, const float4* products, int quads) {
  add_up(total, quads, [=](unsigned i) { return products[i]; });
}

__global__ void dot(double* total, const float4* a, const float4* b, int quads) {
  add_up(total, quads, [=](unsigned i) { return product(a[i], b[i]); });
}
