#pragma once
// Set-up and analysis that any device does where its arrays lie. A step is a struct of arrays whose `run(item)` is
// called once for each item, on any thread and in any order. NVRTC compiles the files named *_steps.hpp too.

#include "equation/signature.hpp"

#ifndef __CUDACC__
#include <atomic>
#endif

namespace exastep {

constexpr int item_threads = 128;

/// Where a GPU finds a step.
struct ItemKernel {
  const char* file;
  const char* name;
};

// One of these follows each step, in its namespace. The plural is for a template on the precision.
// NOLINTBEGIN(bugprone-macro-parentheses): the last argument is a type
#ifdef __CUDACC__
#define EXASTEP_ITEM_KERNEL(file, name, ...)                                                             \
  extern "C" __global__ void __launch_bounds__(item_threads)                                             \
      name(const __grid_constant__ __VA_ARGS__ step, Index count) {                                      \
    if (const Index item = Index{blockIdx.x} * item_threads + threadIdx.x; item < count) step.run(item); \
  }

/// By this, the host finds the others of a file.
extern "C" __global__ void item_module() {}
#else
#define EXASTEP_ITEM_KERNEL(file, name, ...) \
  constexpr ItemKernel kernel_of(const __VA_ARGS__* /*step*/) { return {"backend/items/" #file ".hpp", #name}; }
#endif
#define EXASTEP_ITEM_KERNELS(file, name, Step)       \
  EXASTEP_ITEM_KERNEL(file, name##_f32, Step<float>) \
  EXASTEP_ITEM_KERNEL(file, name##_f64, Step<double>)
// NOLINTEND(bugprone-macro-parentheses)

/// A number that several items may change.
using Shared = unsigned long long;

// These are atomic, and order nothing else.

template <class Value>
EXASTEP_INLINE Value load_shared(Value* place) {
#ifdef __CUDACC__
  return *static_cast<volatile Value*>(place);
#else
  return std::atomic_ref(*place).load(std::memory_order_relaxed);
#endif
}

/// A value that the place has held during this step. On a GPU, that is far cheaper than its latest.
EXASTEP_INLINE Shared load_cached(Shared* place) {
#ifdef __CUDACC__
  return *place;
#else
  return load_shared(place);
#endif
}

template <class Value>
EXASTEP_INLINE void store_shared(Value* place, Value value) {
#ifdef __CUDACC__
  *static_cast<volatile Value*>(place) = value;
#else
  std::atomic_ref(*place).store(value, std::memory_order_relaxed);
#endif
}

/// Stores the value if the place holds what is expected. Returns what it held.
EXASTEP_INLINE Shared compare_and_swap(Shared* place, Shared expected, Shared value) {
#ifdef __CUDACC__
  return atomicCAS(place, expected, value);
#else
  std::atomic_ref(*place).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

/// Replaces what the place holds by `change` of that. It suits changes that seldom change anything.
template <class Change>
EXASTEP_INLINE void change_shared(Shared* place, Change change) {
  for (Shared held = load_shared(place); change(held) != held;) held = compare_and_swap(place, held, change(held));
}

/// Turns each chunk of numbers into the sums of those before them in the chunk, and keeps its total.
struct ScanChunks {
  static constexpr Index chunk = 32;
  Index* numbers;
  Index count;
  Index* totals;

  EXASTEP_INLINE void run(Index item) const {
    Index sum = 0;
    for (Index i = item * chunk; i < (item + 1) * chunk && i < count; ++i) {
      const Index own = numbers[i];
      numbers[i] = sum;
      sum += own;
    }
    totals[item] = sum;
  }
};
EXASTEP_ITEM_KERNEL(item_steps, scan_chunks, ScanChunks)

struct AddChunkStarts {
  Index* numbers;
  const Index* starts;

  EXASTEP_INLINE void run(Index item) const { numbers[item] += starts[item / ScanChunks::chunk]; }
};
EXASTEP_ITEM_KERNEL(item_steps, add_chunk_starts, AddChunkStarts)

}  // namespace exastep
