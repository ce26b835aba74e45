// A fast Fourier transform of pairs of lines in shared memory, by Stockham's passes of radix 8. One line is the real
// part, and its neighbour the imaginary one. Settings: period, a power of two from 64 on, and is_shifted.
#include "backend/direct/line_steps.hpp"
#include "backend/gpu/kernels/arguments.hpp"
#include "settings.cuh"

namespace exastep::cuda {

constexpr int pairs = fourier_values / period;
constexpr int pair_threads = period / 8;
/// With a gap after every eighth value, eight threads meet eight banks, whether they differ in place or in pair.
constexpr int pitch = period + period / 8 + (pairs < 8 ? 8 / pairs : 1);

EXASTEP_INLINE int padded(int place) { return place + (place >> 3); }

EXASTEP_INLINE Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
EXASTEP_INLINE Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
EXASTEP_INLINE Complex operator*(Complex a, Complex b) {
  return {fma(a.real, b.real, -a.imaginary * b.imaginary), fma(a.real, b.imaginary, a.imaginary * b.real)};
}

/// Of the values that lie `Step` apart, in place and in order.
template <int Radix, int Step>
EXASTEP_INLINE void transform(Complex* values) {
  if constexpr (Radix > 1) {
    transform<Radix / 2, 2 * Step>(values);
    transform<Radix / 2, 2 * Step>(values + Step);
    Complex results[Radix];
    EXASTEP_UNROLL
    for (int bin = 0; bin < Radix / 2; ++bin) {
      constexpr double root = 0.70710678118654752440;
      const int eighths = bin * 8 / Radix;
      Complex odd = values[(2 * bin + 1) * Step];
      if (eighths % 2 == 1) odd = {root * (odd.real + odd.imaginary), root * (odd.imaginary - odd.real)};
      if (eighths >= 2) odd = {odd.imaginary, -odd.real};
      results[bin] = values[2 * bin * Step] + odd;
      results[bin + Radix / 2] = values[2 * bin * Step] - odd;
    }
    EXASTEP_UNROLL
    for (int bin = 0; bin < Radix; ++bin) values[bin * Step] = results[bin];
  }
}

/// A thread has the values that lie `pair_threads` apart from `first` on, before and after. `Done` is the length of
/// the transforms so far.
template <int Done>
EXASTEP_INLINE void run_passes(Complex* values, int first, Complex* shared, const Complex* turns) {
  constexpr int radix = period / Done < 8 ? period / Done : 8;
  constexpr int step = 8 / radix;
  EXASTEP_UNROLL
  for (int part = 0; part < step; ++part) {
    if constexpr (Done > 1) {
      Complex powers[radix];
      powers[1] = turns[(first + part * pair_threads) % Done * (period / Done / radix)];
      EXASTEP_UNROLL
      for (int i = 1; i < radix; ++i) {
        if (i > 1) powers[i] = powers[i / 2] * powers[i - i / 2];
        values[part + i * step] = values[part + i * step] * powers[i];
      }
    }
    transform<radix, step>(values + part);
  }
  if constexpr (Done * radix < period) {
    if constexpr (Done > 1) __syncthreads();
    EXASTEP_UNROLL
    for (int i = 0; i < 8; ++i) shared[padded(first / Done * Done * 8 + first % Done + i * Done)] = values[i];
    __syncthreads();
    EXASTEP_UNROLL
    for (int i = 0; i < 8; ++i) values[i] = shared[padded(first + i * pair_threads)];
    run_passes<Done * 8>(values, first, shared, turns);
  }
}

/// A thread's share of two lines.
class LinePair {
 public:
  EXASTEP_INLINE LinePair(const direct::Product& product, Complex* room) : product_(product) {
    // Neighbouring threads take neighbours in memory.
    const auto thread = static_cast<int>(threadIdx.x);
    const int pair = product.stride == 1 ? thread / pair_threads : thread % pairs;
    first = product.stride == 1 ? thread % pair_threads : thread / pairs;
    shared = room + pair * pitch;
    EXASTEP_UNROLL
    for (int i = 0; i < 2; ++i) {
      const Index line = 2 * (Index{blockIdx.x} * pairs + pair) + i;
      starts_[i] = line < product.lines ? product.start_of(line, product.inputs) : -1;
    }
  }

  /// Calls `visit(i, place)` for the thread's eight values.
  template <class Visit>
  EXASTEP_INLINE void for_each(Visit visit) const {
    EXASTEP_UNROLL
    for (int i = 0; i < 8; ++i) visit(i, first + i * pair_threads);
  }

  [[nodiscard]] EXASTEP_INLINE bool has(int place) const { return place < product_.inputs; }

  [[nodiscard]] EXASTEP_INLINE Complex load(int place) const {
    const auto of = [&](Index start) {
      return start >= 0 && has(place) ? __ldg(product_.from + start + place * product_.stride) : 0;
    };
    return {of(starts_[0]), of(starts_[1])};
  }

  EXASTEP_INLINE void store(int place, Complex value) const {
    if (starts_[0] >= 0) product_.to[starts_[0] + place * product_.stride] = value.real;
    if (starts_[1] >= 0) product_.to[starts_[1] + place * product_.stride] = value.imaginary;
  }

  /// Lets the pair's threads read one another's values.
  EXASTEP_INLINE void share(const Complex* values) const {
    for_each([&](int i, int place) { shared[padded(place)] = values[i]; });
    __syncthreads();
  }

  [[nodiscard]] EXASTEP_INLINE Complex sum_of(const FourierTerms& terms, int place) const {
    const auto term = [&](int at) { return shared[padded(__ldg(terms.places + at))] * terms.factors[at]; };
    return term(place) + term(period + place);
  }

  int first;
  Complex* shared;

 private:
  const direct::Product& product_;
  Index starts_[2];  ///< -1 beyond the last line.
};

extern "C" __global__ void __launch_bounds__(fourier_threads, 3)
    to_modes(const __grid_constant__ direct::Product product, const __grid_constant__ FourierTables tables) {
  __shared__ Complex room[pairs * pitch];  // NOLINT(bugprone-dynamic-static-initializers): it has no initialiser
  const LinePair lines(product, room);
  Complex values[8];
  lines.for_each(
      [&](int i, int place) { values[i] = is_shifted ? lines.load(place) * tables.nodes[place] : lines.load(place); });
  run_passes<1>(values, lines.first, lines.shared, tables.turns);
  __syncthreads();
  lines.share(values);
  lines.for_each([&](int /*i*/, int place) {
    if (lines.has(place)) lines.store(place, lines.sum_of(tables.modes, place));
  });
}

extern "C" __global__ void __launch_bounds__(fourier_threads, 3)
    from_modes(const __grid_constant__ direct::Product product, const __grid_constant__ FourierTables tables) {
  __shared__ Complex room[pairs * pitch];  // NOLINT(bugprone-dynamic-static-initializers): it has no initialiser
  const LinePair lines(product, room);
  Complex values[8];
  lines.for_each([&](int i, int place) { values[i] = lines.load(place); });
  lines.share(values);
  lines.for_each([&](int i, int place) { values[i] = lines.sum_of(tables.modes, place); });
  __syncthreads();
  run_passes<1>(values, lines.first, lines.shared, tables.turns);
  lines.for_each([&](int i, int place) {
    if (lines.has(place)) lines.store(place, is_shifted ? values[i] * tables.nodes[place] : values[i]);
  });
}

}  // namespace exastep::cuda
