#include "time/planning/product_survey.hpp"

#include <numbers>

#include "base/splitmix.hpp"
#include "equation/grid_formula.hpp"
#include "expr/interpreter.hpp"

namespace exastep {
namespace {

/// Intervals as the size of their middle and their radius. Those of a product are bounded by a product of those.
struct Balls {
  double middle = 0;
  double radius = 0;

  void add(const Interval& of) {
    radius += of.width() / 2;
    if (std::isfinite(of.width())) middle += std::abs(of.middle());
  }

  /// An unbounded factor stands for finite numbers, so 0 times it is 0.
  Balls operator*(const Balls& other) const {
    const auto times = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; };
    return {middle * other.middle, times(radius, other.middle + other.radius) + times(middle, other.radius)};
  }
};

/// Of one factor, over the positions along its axis.
struct FactorSums {
  std::array<std::array<double, SpanSums::most_signals>, SpanSums::samples> weighted{};
  std::array<double, SpanSums::samples> sizes{};
  double swing = 0;
  Balls value;
  Balls slope;
};

/// Of mean square 1. Signs alone would often cancel over the few positions that a small spot covers.
double random_weight(int axis, Index position, int signal) {
  if (signal == 0) return 1;
  const std::uint64_t bits = mixed(state_at((position * 3 + axis) * SpanSums::most_signals + signal));
  return std::numbers::sqrt3 * (static_cast<double>(bits >> 11) * 0x1p-52 - 1);
}

FactorSums sums_of_factor(const Formula& factor, const Grid& grid, const Box& nodes, int axis, const Interval& span) {
  std::vector<double> along(nodes.extent(axis));
  for (Index i = 0; i < std::ssize(along); ++i) along[i] = grid.coordinate(axis, nodes.lo[axis] + i);
  const std::array<double, SpanSums::samples> times{span.lo, span.middle(), span.hi};
  std::array<std::vector<double>, SpanSums::samples> sampled{along, along, along};
  for (std::size_t k = 0; k < times.size(); ++k)
    evaluate_row(factor, {along, along, along, {&times[k], 1}}, sampled[k]);

  FactorSums sums;
  Bounder bounder(factor);
  const bool changes = (factor.back().variables & in_time) != 0;
  for (Index i = 0; i < std::ssize(along); ++i) {
    const Bounds bounds = changes ? bounder.over({along[i], along[i], along[i], span}) : Bounds{sampled[0][i], 0.0};
    sums.value.add(bounds.value);
    sums.slope.add(bounds.slope);
    sums.swing += hull(hull(sampled[0][i], sampled[1][i]), sampled[2][i]).width();
    for (std::size_t k = 0; k < times.size(); ++k) sums.sizes[k] += std::abs(sampled[k][i]);
    for (int signal = 0; signal < SpanSums::most_signals; ++signal) {
      const double weight = random_weight(axis, nodes.lo[axis] + i, signal);
      for (std::size_t k = 0; k < times.size(); ++k) sums.weighted[k][signal] += weight * sampled[k][i];
    }
  }
  return sums;
}

}  // namespace

std::vector<Product> surveyable_products(const Formula& formula, const Grid& grid, const Box& nodes) {
  const Region region = region_of(grid, nodes, {0, HUGE_VAL});
  std::vector<Product> products = products_of(formula, region);
  Interval all = 0.0;
  for (const Product& product : products) {
    Interval value = 1.0;
    for (const Formula& factor : product) value = value * Bounder(factor).over(region).value;
    all = hull(all, value);
  }
  if (products.size() > 1 && all.lo < 0 && all.hi > 0) products.clear();
  return products;
}

SpanSums sums_of_products(const std::vector<Product>& products, const Grid& grid, const Box& nodes,
                          const Interval& span) {
  SpanSums sums;
  for (const Product& product : products) {
    std::array<FactorSums, 3> factors;
    for (int axis = 0; axis < 3; ++axis) factors[axis] = sums_of_factor(product[axis], grid, nodes, axis, span);
    const auto& [x, y, z] = factors;
    for (std::size_t k = 0; k < SpanSums::samples; ++k) {
      sums.of[SpanSums::size] += x.sizes[k] * y.sizes[k] * z.sizes[k] / SpanSums::samples;
      for (int signal = 0; signal < SpanSums::most_signals; ++signal)
        sums.sample(signal, k) += x.weighted[k][signal] * y.weighted[k][signal] * z.weighted[k][signal];
    }
    double swing = 0;
    double slope_radius = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const FactorSums& one = factors[(axis + 1) % 3];
      const FactorSums& other = factors[(axis + 2) % 3];
      // Exact if one factor changes. Too small a swing only makes the spans shorter.
      swing = std::max(swing, factors[axis].swing * std::ranges::min(one.sizes) * std::ranges::min(other.sizes));
      slope_radius += (factors[axis].slope * one.value * other.value).radius;
    }
    const double bend = slope_radius * span.width() / 2;
    sums.of[SpanSums::swing] += swing;
    sums.of[SpanSums::bend] += std::isnan(bend) ? HUGE_VAL : bend;
    sums.of[SpanSums::deviation] += std::fmin(bend, 2 * (x.value * y.value * z.value).radius);
  }
  return sums;
}

}  // namespace exastep
