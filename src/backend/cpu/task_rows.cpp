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

/// As many as there are floats in a vector. GCC would take one vector of twice the registers' size through memory.
struct Doubles {
  using Half = Vector<double, width / 2>;
  Half low;
  Half high;

  Doubles operator+(const Doubles& other) const { return {low + other.low, high + other.high}; }
  Doubles operator-(const Doubles& other) const { return {low - other.low, high - other.high}; }
  Doubles operator*(const Doubles& other) const { return {low * other.low, high * other.high}; }
  Doubles operator*(double factor) const { return {low * factor, high * factor}; }
};

/// See OneLane. The lanes from `from` up to `to` are inside the task's box; both may lie beyond the vector.
struct VectorLanes {
  using Floats = Vector<float>;
  using Order = std::make_index_sequence<width>;
  using HalfOrder = std::make_index_sequence<width / 2>;

  Index from;
  Index to;

  static Floats all(float value) { return value - Floats{}; }
  static Doubles all(double value) { return {value - Doubles::Half{}, value - Doubles::Half{}}; }

  static Floats load(const float* source) { return load_whole<Floats>(source); }
  static Doubles load(const double* source) {
    return {load_whole<Doubles::Half>(source), load_whole<Doubles::Half>(source + width / 2)};
  }

  static Floats load(const Tabled<float>& source) { return look_up<width>(source); }
  static Doubles load(const Tabled<double>& source) {
    return {look_up<width / 2>(source), look_up<width / 2>(source + width / 2)};
  }

  template <int Step, class Array>
  static auto load_beside(Array source) {
    return load(source + Step);
  }

  void store(float* target, Floats values) const { store_range(target, values, from, to); }
  void store(double* target, const Doubles& values) const {
    store_range(target, values.low, from, to);
    store_range(target + width / 2, values.high, from - width / 2, to - width / 2);
  }

  [[nodiscard]] Floats counted(Floats values) const {
    if (from <= 0 && to >= width) [[likely]]
      return values;
    const Vector<int> lane = numbers(Order());
    return lane >= static_cast<int>(std::max<Index>(from, 0)) && lane < static_cast<int>(std::min<Index>(to, width))
               ? values
               : Floats{};
  }

  static Floats load_halved(const float* row, Index x) { return doubled(load(row + x / 2), Order()); }
  void store_pair_sums(float* row, Index x, Floats values) const {
    store_range(row + x / 2, pair_sums(counted(values), HalfOrder()), 0, (to + 1) / 2);
  }

  template <class To, class Values>
  static auto convert(const Values& values) {
    if constexpr (sizeof(Values) == width * sizeof(To)) {
      return values;
    } else {
      return converted(values, HalfOrder());
    }
  }

  static Floats reciprocal(Floats values) { return 1 / values; }
  static Doubles reciprocal(const Doubles& values) { return {1 / values.low, 1 / values.high}; }

  static Floats where_positive(Floats test, Floats values) { return test > 0 ? values : Floats{}; }
  static Floats greater(Floats one, Floats other) { return one > other ? one : other; }

 private:
  template <int Count, class Value>
  static Vector<Value, Count> look_up(const Tabled<Value>& source) {
    Vector<Value, Count> values{};
#if HWY_TARGET == HWY_SCALAR
    for (int i = 0; i < Count; ++i) values[i] = source.table[source.bytes[i]];
#else
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::FixedTag<Value, Count> tag;
    const auto narrow = hn::PromoteTo(hn::Rebind<std::int32_t, decltype(tag)>(),
                                      hn::LoadU(hn::Rebind<std::uint8_t, decltype(tag)>(), source.bytes));
    const auto numbers = [&]() HWY_ATTR {
      if constexpr (sizeof(Value) == 4) {
        return narrow;
      } else {
        return hn::PromoteTo(hn::RebindToSigned<decltype(tag)>(), narrow);
      }
    }();
    hn::StoreU(source.size <= Count
                   ? hn::TableLookupLanes(hn::LoadU(tag, source.table), hn::IndicesFromVec(tag, numbers))
                   : hn::GatherIndex(tag, source.table, numbers),
               tag, reinterpret_cast<Value*>(&values));
#endif
    return values;
  }

  template <class Values>
  static Values load_whole(const void* source) {
    Values values;
    std::memcpy(&values, source, sizeof(values));
    return values;
  }

  template <class Value, class Values>
  static void store_range(Value* target, Values values, Index first, Index end) {
    constexpr Index count = sizeof(Values) / sizeof(Value);
    if (HWY_LIKELY(first <= 0 && end >= count)) {
      std::memcpy(target, &values, sizeof(values));
    } else {
      store_some(target, values, std::max<Index>(first, 0), std::min(end, count));
    }
  }

  /// Not a loop that the compiler could turn into a call, around which all vectors would be saved.
  template <class Value, class Values>
  static void store_some(Value* target, Values values, Index first, Index end) {
    const auto each = std::bit_cast<std::array<Value, sizeof(Values) / sizeof(Value)>>(values);
    for (Index i = first; i < end; ++i) static_cast<volatile Value*>(target)[i] = each[i];
  }

  template <std::size_t... Lane>
  static Doubles converted(Floats values, std::index_sequence<Lane...> /*half*/) {
    return {__builtin_convertvector(__builtin_shufflevector(values, values, Lane...), Doubles::Half),
            __builtin_convertvector(__builtin_shufflevector(values, values, (Lane + width / 2)...), Doubles::Half)};
  }

  template <std::size_t... Lane>
  static Floats converted(const Doubles& values, std::index_sequence<Lane...> /*half*/) {
    using Half = Vector<float, width / 2>;
    return __builtin_shufflevector(__builtin_convertvector(values.low, Half),
                                   __builtin_convertvector(values.high, Half), Lane..., (Lane + width / 2)...);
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

/// A copy of an axis's factors for one row and the next. No store can seem to change it, so it is read once a row.
struct RowFactors {
  std::array<float, 3> face;
  std::array<float, 2> share;
  std::array<float, 2> sink;

  void stand_in(const Couplings& whole, int axis, Index position, Couplings& own) {
    const AxisFactors& all = whole.axes[axis];
    const Index at = position - whole.first[axis];
    *this = {{all.face[at], all.face[at + 1], all.face[at + 2]},
             {all.share[at], all.share[at + 1]},
             {all.sink[at], all.sink[at + 1]}};
    own.axes[axis] = {face.data(), share.data(), sink.data()};
    own.first[axis] = position;
  }
};

template <int Dims, Form Kind, class OneStep>
[[gnu::flatten, gnu::noinline]] void run_rows(const OneStep& shared, const Box& box, Index aligned_x, double* sums) {
  OneStep step = shared;  // No store can then seem to change it.
  const Index lo = box.lo[0];
  const Index hi = box.hi[0];
  for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
    for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
      // NOLINTBEGIN(misc-const-correctness): they change in some forms
      [[maybe_unused]] RowFactors along_y{};
      [[maybe_unused]] RowFactors along_z{};
      // NOLINTEND(misc-const-correctness)
      if constexpr (OneStep::traits.forms > 0 && Kind != Form::stored) {
        along_y.stand_in(shared.a, 1, y, step.a);
        if constexpr (Dims == 3) along_z.stand_in(shared.a, 2, z, step.a);
      }
      std::array<VectorLanes::Floats, most_sums> terms{};
      for (Index x = aligned_x + round_down(lo - aligned_x, width); x < hi; x += width) {
        const VectorLanes lanes{lo - x, hi - x};
        const Point at{x, y, z};
        run_step<OneStep, Dims, Kind>(step, lanes, at.data(), terms.data());
      }
      for (int i = 0; i < OneStep::traits.sums; ++i) {
        float sum = 0;
        for (const float term : std::bit_cast<std::array<float, width>>(terms[i]))
          sum = i == maximum_slot ? std::max(sum, term) : sum + term;
        sums[i] = combined(i, sums[i], sum);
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
