// The CPU baseline: the Jacobi benchmark as one vectorised OpenMP loop, in f32 on random data, without norms.
// Usage: plain_jacobi SIZE SWEEPS. Prints the updates a second, and a value that keeps the work alive.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>

namespace {

/// Huge pages and first touch by the threads, as exastep has them. The system frees it at exit.
float* random_field(std::size_t size) {
  const std::size_t bytes = size * size * sizeof(float);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, bytes, MADV_HUGEPAGE);
  auto* field = static_cast<float*>(memory);
#pragma omp parallel for schedule(static)
  for (std::size_t y = 0; y < size; ++y) {
    std::minstd_rand random(y + 1);
    std::generate_n(field + y * size, size, [&] { return std::uniform_real_distribution<float>()(random); });
  }
  return field;
}

void sweep(const float* in, float* out, std::size_t size) {
#pragma omp parallel for schedule(static)
  for (std::size_t y = 1; y < size - 1; ++y) {
#pragma omp simd
    for (std::size_t i = y * size + 1; i < (y + 1) * size - 1; ++i) {
      out[i] = 0.25F * (in[i + 1] + in[i - 1] + in[i + size] + in[i - size]);
    }
  }
  std::copy_n(out + (size - 2) * size, size, out);
  std::copy_n(out + size, size, out + (size - 1) * size);
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const std::size_t size = std::strtoul(words[1], nullptr, 10);
  const std::size_t sweeps = std::strtoul(words[2], nullptr, 10);
  float* in = random_field(size);
  float* out = random_field(size);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < sweeps; ++i, std::swap(in, out)) sweep(in, out, size);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::printf("%g %g\n", static_cast<double>((size - 2) * (size - 2) * sweeps) / taken.count(),
              in[size * (size / 2) + size / 2]);
}
