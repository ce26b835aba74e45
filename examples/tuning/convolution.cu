// out[i] = sum of signal[i + k] * filter[k]. The arrays' types, and that of the arithmetic, are tuned.
#include <exastep/precision.cuh>

/// Neighbouring elements that move with as few instructions as they can.
template <class Element>
struct alignas(sizeof(Element) * per_thread < 16 ? sizeof(Element) * per_thread : 16) Run {
  Element at[per_thread];
};

/// `signal` holds whole runs up to the last tap, and `runs` counts those of `out`.
template <class In, class Out, class Math>
__global__ void convolve(Run<Out>* out, const Run<In>* signal, const Math* filter, int runs) {
  const unsigned run = blockIdx.x * block_size_x + threadIdx.x;
  if (run >= runs) return;
  constexpr int reach = (taps + 2 * per_thread - 2) / per_thread;
  Run<In> window[reach];
#pragma unroll
  for (int i = 0; i < reach; ++i) window[i] = signal[run + i];

  Run<Out> result;
#pragma unroll
  for (int i = 0; i < per_thread; ++i) {
    auto sum = exastep::as<Math>(0.0F);
#pragma unroll
    for (int k = 0; k < taps; ++k) {
      sum = exastep::multiply_add<Math>(window[(i + k) / per_thread].at[(i + k) % per_thread], filter[k], sum);
    }
    exastep::store(result.at[i], sum);
  }
  out[run] = result;
}
