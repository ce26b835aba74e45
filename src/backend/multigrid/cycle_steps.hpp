#pragma once
// The steps of a cycle. A level solves A correction = diagonal * right-hand side: with its right-hand side divided so,
// the first smoothing step is a mere factor, and fuses with the second.

#include "backend/multigrid/couplings.hpp"

namespace exastep::multigrid {

/// A weighted Jacobi sweep from `in_factor * in`.
struct Smooth {
  static constexpr Traits traits{"smooth", true, all_forms, 0};
  Couplings a;
  const float* rhs;
  const float* in;
  float* out;
  float in_factor;
  float weight;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    const Index index = index_in(a, at);
    const auto [centre, product, diagonal, sink] = apply<Dims, Kind>(a, lanes, at, in);
    const auto change = lanes.load(rhs + index) - product * lanes.reciprocal(diagonal) * in_factor;
    lanes.store(out + index, lanes.where_positive(diagonal, centre * in_factor + change * weight));
  }
};

/// How a block's nodes form those of the next level: in pairs from its first node on, along the axes that are halved.
struct Pairing {
  Index lo[3];
  Index hi[3];
  int halved[3];    ///< 0 or 1.
  Indexing coarse;  ///< By a coarse node's distance from its block's first.

  [[nodiscard]] EXASTEP_INLINE Index row_of(const Index* at) const {
    const Index first[3] = {0, (at[1] - lo[1]) >> halved[1], (at[2] - lo[2]) >> halved[2]};
    return index_in(coarse, first);
  }
  [[nodiscard]] EXASTEP_INLINE bool leads(const Index* at, int axis) const {
    return ((at[axis] - lo[axis]) & halved[axis]) == 0;
  }
  /// Of the group that starts at `at`.
  [[nodiscard]] EXASTEP_INLINE Index end(const Index* at, int axis) const {
    return at[axis] + (at[axis] + 1 < hi[axis] ? 1 + halved[axis] : 1);
  }
  template <class Lanes>
  [[nodiscard]] EXASTEP_INLINE auto load(const Lanes& lanes, const float* array, const Index* at) const {
    const float* row = array + row_of(at);
    return halved[0] != 0 ? lanes.load_halved(row, at[0] - lo[0]) : lanes.load(row + (at[0] - lo[0]));
  }
};

/// Sums the residuals of each group, and multiplies them by `scaling`, if there is one.
struct Restrict {
  static constexpr Traits traits{"restrict", true, all_forms, 0};
  Couplings a;
  Pairing pairing;
  const float* rhs;
  const float* correction;
  const float* scaling;
  float* coarse;

  template <int Dims, Form Kind, class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    if (!pairing.leads(at, 1) || !pairing.leads(at, 2)) return;
    auto sum = lanes.all(0.0F);
    EXASTEP_UNROLL
    for (int row = 0; row < (Dims == 3 ? 4 : 2); ++row) {
      const Index node[3] = {at[0], at[1] + row % 2, at[2] + row / 2};
      if (row > 0 && (node[1] >= pairing.end(at, 1) || node[2] >= pairing.end(at, 2))) continue;
      const auto applied = apply<Dims, Kind>(a, lanes, node, correction);
      sum = sum + (applied.diagonal * lanes.load(rhs + index_in(a, node)) - applied.product);
    }
    if (scaling != nullptr) sum = sum * pairing.load(lanes, scaling, at);
    float* row = coarse + pairing.row_of(at);
    if (pairing.halved[0] != 0) {
      lanes.store_pair_sums(row, at[0] - pairing.lo[0], sum);
    } else {
      lanes.store(row + (at[0] - pairing.lo[0]), sum);
    }
  }
};

struct Prolong {
  static constexpr Traits traits{"prolong", true, 0, 0};
  Indexing fine;
  Pairing pairing;
  const float* coarse;
  float* correction;

  template <class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    float* own = correction + index_in(fine, at);
    lanes.store(own, lanes.load(own) + pairing.load(lanes, coarse, at));
  }
};

/// Restriction to groups of any shape.
struct Collect {
  static constexpr Traits traits{"collect", false, 0, 0};
  const Index* starts;
  const int* members;
  const float* residuals;
  const float* scaling;
  float* coarse;

  EXASTEP_INLINE void run(OneLane /*lane*/, const Index* at, float* /*sums*/) const {
    float sum = 0;
    for (Index member = starts[*at]; member < starts[*at + 1]; ++member) sum += residuals[members[member]];
    coarse[*at] = sum * scaling[*at];
  }
};

/// Prolongation from them. A node in none of the `count` groups has another number.
struct Spread {
  static constexpr Traits traits{"spread", false, 0, 0};
  const int* groups;
  int count;
  const float* coarse;
  float* correction;

  EXASTEP_INLINE void run(OneLane /*lane*/, const Index* at, float* /*sums*/) const {
    if (groups[*at] >= 0 && groups[*at] < count) correction[*at] += coarse[groups[*at]];
  }
};

/// Lines up the values that an algebraic level's neighbours need, further on in the same array.
struct Pack {
  static constexpr Traits traits{"pack", false, 0, 0};
  const int* nodes;
  Index outbox;
  float* values;

  EXASTEP_INLINE void run(OneLane /*lane*/, const Index* at, float* /*sums*/) const {
    values[outbox + *at] = values[nodes[*at]];
  }
};

/// The coarsest level's solution is a matrix times its right-hand side. Row y of this step takes the y-th run of
/// columns.
struct MultiplyColumns {
  static constexpr Traits traits{"multiply_columns", true, 0, 0};
  static constexpr Index run_length = 16;
  Index size;  ///< A multiple of `run_length`.
  const double* columns;
  const int* nodes;
  const float* rhs;
  double* parts;

  template <class Lanes>
  EXASTEP_INLINE void run(const Lanes& lanes, const Index* at, FloatsOf<Lanes>* /*sums*/) const {
    auto sum = lanes.all(0.0);
    for (Index i = 0; i < run_length; ++i) {
      const Index column = at[1] * run_length + i;
      sum = sum + lanes.load(columns + column * size + at[0]) * static_cast<double>(rhs[nodes[column]]);
    }
    lanes.store(parts + at[1] * size + at[0], sum);
  }
};

struct AddColumns {
  static constexpr Traits traits{"add_columns", false, 0, 0};
  Index size;
  const double* parts;
  const int* nodes;
  float* correction;

  EXASTEP_INLINE void run(OneLane /*lane*/, const Index* at, float* /*sums*/) const {
    double sum = 0;
    for (Index part = 0; part < size / MultiplyColumns::run_length; ++part) sum += parts[part * size + *at];
    correction[nodes[*at]] = static_cast<float>(sum);
  }
};

}  // namespace exastep::multigrid
