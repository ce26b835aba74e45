// Multigrid's lanes on a GPU: a thread takes four neighbours along x, which move in 16-byte accesses.
#pragma once

#include "backend/gpu/kernels/arguments.hpp"
#include "backend/multigrid/couplings.hpp"

namespace exastep::cuda {

template <class Value>
struct alignas(16) Quad {
  Value lane[quad_nodes];
};

template <class Value, class Make>
EXASTEP_INLINE Quad<Value> make_quad(Make of_lane) {
  return {{of_lane(0), of_lane(1), of_lane(2), of_lane(3)}};
}

template <class Value>
EXASTEP_INLINE Quad<Value> operator+(const Quad<Value>& one, const Quad<Value>& other) {
  return make_quad<Value>([&](int i) { return one.lane[i] + other.lane[i]; });
}

template <class Value>
EXASTEP_INLINE Quad<Value> operator-(const Quad<Value>& one, const Quad<Value>& other) {
  return make_quad<Value>([&](int i) { return one.lane[i] - other.lane[i]; });
}

template <class Value>
EXASTEP_INLINE Quad<Value> operator*(const Quad<Value>& one, const Quad<Value>& other) {
  return make_quad<Value>([&](int i) { return one.lane[i] * other.lane[i]; });
}

template <class Value>
EXASTEP_INLINE Quad<Value> operator*(const Quad<Value>& one, Value factor) {
  return make_quad<Value>([&](int i) { return one.lane[i] * factor; });
}

/// See OneLane. The lanes from `from` up to `to` are inside the task's box.
struct QuadLanes {
  using Floats = Quad<float>;
  int from;
  int to;

  template <class Value>
  static EXASTEP_INLINE Quad<Value> all(Value value) {
    return {{value, value, value, value}};
  }
  template <class Value>
  static EXASTEP_INLINE Quad<Value> load(const Value* source) {
    return *reinterpret_cast<const Quad<Value>*>(source);
  }
  template <class Value>
  static EXASTEP_INLINE Quad<Value> load(const multigrid::Tabled<Value>& source) {
    const unsigned bytes = __ldg(reinterpret_cast<const unsigned*>(source.bytes));
    return make_quad<Value>([&](int i) { return __ldg(source.table + (bytes >> 8 * i & 0xFFU)); });
  }

  template <int Step, class Array>
  static EXASTEP_INLINE auto load_beside(Array source) {
    auto own = load(source);
    const auto outer = multigrid::OneLane::load(source + (Step < 0 ? -1 : quad_nodes));
    using Values = decltype(own);
    return Step < 0 ? Values{{outer, own.lane[0], own.lane[1], own.lane[2]}}
                    : Values{{own.lane[1], own.lane[2], own.lane[3], outer}};
  }
  template <class Value>
  EXASTEP_INLINE void store(Value* target, const Quad<Value>& values) const {
    if (to - from == quad_nodes) {
      // The compiler would otherwise merge this with the stores below, and split it.
      EXASTEP_UNROLL
      for (unsigned i = 0; i < sizeof(values) / sizeof(uint4); ++i) {
        __stwb(reinterpret_cast<uint4*>(target) + i, reinterpret_cast<const uint4*>(&values)[i]);
      }
      return;
    }
    EXASTEP_UNROLL
    for (int i = 0; i < quad_nodes; ++i) {
      if (i >= from && i < to) target[i] = values.lane[i];
    }
  }
  [[nodiscard]] EXASTEP_INLINE Floats counted(const Floats& values) const {
    return make_quad<float>([&](int i) { return i >= from && i < to ? values.lane[i] : 0; });
  }

  static EXASTEP_INLINE Floats load_halved(const float* row, Index x) {
    const float2 pair = *reinterpret_cast<const float2*>(row + (x >> 1));
    return {{pair.x, pair.x, pair.y, pair.y}};
  }
  EXASTEP_INLINE void store_pair_sums(float* row, Index x, const Floats& values) const {
    const Floats own = counted(values);
    row[x >> 1] = own.lane[0] + own.lane[1];
    if (to > 2) row[(x >> 1) + 1] = own.lane[2] + own.lane[3];
  }

  template <class To, class From>
  static EXASTEP_INLINE Quad<To> convert(const Quad<From>& values) {
    return make_quad<To>([&](int i) { return static_cast<To>(values.lane[i]); });
  }
  template <class Value>
  static EXASTEP_INLINE Quad<Value> reciprocal(const Quad<Value>& values) {
    return make_quad<Value>([&](int i) { return inverse_of(values.lane[i]); });
  }
  static EXASTEP_INLINE Floats where_positive(const Floats& test, const Floats& values) {
    return make_quad<float>([&](int i) { return test.lane[i] > 0 ? values.lane[i] : 0; });
  }

  static EXASTEP_INLINE Floats greater(const Floats& one, const Floats& other) {
    return make_quad<float>([&](int i) { return fmaxf(one.lane[i], other.lane[i]); });
  }
};

}  // namespace exastep::cuda
