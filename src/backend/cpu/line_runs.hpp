#pragma once

#include <algorithm>

#include "backend/direct/line_steps.hpp"

namespace exastep::direct {

/// Gives each of `Width` lanes a line, and calls `move<Count>(lane, start)` for runs of lanes whose lines lie side by
/// side. A lane past the last line repeats that. `length` is the product's `inputs` or `outputs`.
template <Index Width, class Move>
EXASTEP_INLINE void for_each_run(const Product& product, Index first, Index length, Move move) {
  if (first % product.stride + Width <= product.stride) {
    move.template operator()<Width>(0, product.start_of(first, length));
    return;
  }
  for (Index lane = 0; lane < Width; ++lane)
    move.template operator()<1>(lane, product.start_of(std::min(first + lane, product.lines - 1), length));
}

/// The inputs of the lines that follow those `Width`, which can be fetched in as many pieces as a line has inputs.
template <Index Width>
class NextLines {
 public:
  NextLines(const Product& product, Index first)
      : start_(product.from + product.start_of(std::min(first + Width, product.lines - 1), product.inputs)),
        stride_(product.stride == 1 ? Width : product.stride) {}

  EXASTEP_INLINE void fetch(Index piece) const {
    constexpr Index cache_line = 8;
    for (Index i = 0; i < Width + cache_line - 1; i += cache_line)
      __builtin_prefetch(start_ + piece * stride_ + i, 0, 2);
  }

 private:
  const double* start_;
  Index stride_;
};

}  // namespace exastep::direct
