// Multigrid's steps on whole vectors. Highway compiles this file once for each instruction set. The steps are compiled
// for none, and so cannot call its operations; they get the compiler's own vectors.
#include "backend/cpu/task_rows.hpp"

#include <cstring>

#include "backend/cpu/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/task_rows.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace exastep::multigrid::HWY_NAMESPACE {
namespace {

constexpr int width = std::clamp<int>(HWY_MAX_BYTES / sizeof(float), 4, 16);

template <class Value, int Count = width>
using Vector [[gnu::vector_size(Count * sizeof(Value))]] = Value;

/// See OneLane. The lanes from `from` up to `to` are inside the task's box.
struct VectorLanes {
  using Floats = Vector<float>;
  using Order = std::make_index_sequence<width>;
  int from;
  int to;

  template <class Value>
  static Vector<Value> all(Value value) {
    return value - Vector<Value>{};
  }
  template <class Value>
  static Vector<Value> load(const Value* source) {
    Vector<Value> values;
    std::memcpy(&values, source, sizeof(values));
    return values;
  }
  template <int Step, class Value>
  static Vector<Value> load_beside(const Value* source) {
    return load(source + Step);
  }
  template <class Value, class Values>
  void store(Value* target, Values values) const {
    store_range(target, values, from, to);
  }
  [[nodiscard]] Floats counted(Floats values) const {
    if (to - from == width) return values;
    const Vector<int> lane = numbers(Order());
    return lane >= from && lane < to ? values : Floats{};
  }

  static Floats load_halved(const float* row, Index x) { return doubled(load(row + x / 2), Order()); }
  void store_pair_sums(float* row, Index x, Floats values) const {
    store_range(row + x / 2, pair_sums(counted(values), std::make_index_sequence<width / 2>()), 0, (to + 1) / 2);
  }

  template <class To, class Values>
  static Vector<To> convert(Values values) {
    return __builtin_convertvector(values, Vector<To>);
  }
  template <class Values>
  static Values reciprocal(Values values) {
    return 1 / values;
  }
  static Floats where_positive(Floats test, Floats values) { return test > 0 ? values : Floats{}; }

 private:
  template <class Value, class Values>
  static void store_range(Value* target, Values values, int first, int end) {
    if (static_cast<std::size_t>(end - first) == sizeof(values) / sizeof(Value)) {
      std::memcpy(target, &values, sizeof(values));
    } else {
      const auto each = std::bit_cast<std::array<Value, sizeof(values) / sizeof(Value)>>(values);
      std::copy(each.begin() + first, each.begin() + end, target + first);
    }
  }
  template <std::size_t... Lane>
  static Vector<int> numbers(std::index_sequence<Lane...> /*lanes*/) {
    return Vector<int>{Lane...};
  }
  template <std::size_t... Lane>
  static Floats doubled(Floats values, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(values, values, (Lane / 2)...);
  }
  template <std::size_t... Pair>
  static Vector<float, width / 2> pair_sums(Floats values, std::index_sequence<Pair...> /*pairs*/) {
    return __builtin_shufflevector(values, values, (2 * Pair)...) +
           __builtin_shufflevector(values, values, (2 * Pair + 1)...);
  }
};

template <int Dims, Form Kind, class OneStep>
[[gnu::flatten, gnu::noinline]] void run_rows(const OneStep& shared, const Box& box, Index aligned_x, double* sums) {
  const OneStep step = shared;  // No store can then seem to change it.
  const Index lo = box.lo[0];
  const Index hi = box.hi[0];
  for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
    for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
      std::array<VectorLanes::Floats, most_sums> terms{};
      for (Index x = aligned_x + round_down(lo - aligned_x, width); x < hi; x += width) {
        const VectorLanes lanes{static_cast<int>(std::max<Index>(lo - x, 0)),
                                static_cast<int>(std::min<Index>(hi - x, width))};
        const Point at{x, y, z};
        run_step<OneStep, Dims, Kind>(step, lanes, at.data(), terms.data());
      }
      for (int i = 0; i < OneStep::traits.sums; ++i) {
        float sum = 0;
        for (const float term : std::bit_cast<std::array<float, width>>(terms[i])) sum += term;
        sums[i] += sum;
      }
    }
  }
}

struct RunRows {
  const Box& box;
  Index aligned_x;
  double* sums;

  template <int Dims, Form Kind, class OneStep>
  void operator()(const OneStep& step) const {
    if constexpr (is_wide<OneStep, Kind>) run_rows<Dims, Kind>(step, box, aligned_x, sums);
  }
};

void run_wide(const Task& task, int dims, const Box& part, double* sums) {
  visit_step(task.step, dims, RunRows{part, task.aligned_x, sums});
}

void choose_wide(TaskKernel* kernel) { *kernel = run_wide; }

}  // namespace
}  // namespace exastep::multigrid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::multigrid {

HWY_EXPORT(choose_wide);

TaskKernel choose_wide_kernel() {
  TaskKernel kernel = nullptr;
  HWY_DYNAMIC_DISPATCH(choose_wide)(&kernel);
  return kernel;
}

}  // namespace exastep::multigrid
#endif
