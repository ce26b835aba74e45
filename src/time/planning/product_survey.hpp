#pragma once

#include "expr/separation.hpp"
#include "time/planning/signals.hpp"

namespace exastep {

/// Over a datum's nodes, for one span of time. SpanBounds describes the members.
struct SpanSums {
  static constexpr std::size_t samples = 3;
  static constexpr int most_signals = 4;
  enum : std::size_t { size, swing, bend, deviation, first_sample };

  std::array<double, first_sample + samples * most_signals> of{};

  double& sample(int signal, std::size_t number) { return of[first_sample + samples * signal + number]; }
};

/// The products of a formula whose sums over a box are those of `sums_of_products`, or none. Several could cancel
/// unseen, so they must have one sign.
std::vector<Product> surveyable_products(const Formula& formula, const Grid& grid, const Box& nodes);

/// A sum over a box of a product is the product of sums along the axes, so this visits only the box's edges. The
/// nodes' random weights are products too.
SpanSums sums_of_products(const std::vector<Product>& products, const Grid& grid, const Box& nodes,
                          const Interval& span);

}  // namespace exastep
