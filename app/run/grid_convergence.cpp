#include "app/run/grid_convergence.hpp"

#include <cmath>

namespace exastep {
namespace {

constexpr double formal_order = 2;

/// Roache's factors of safety. The small one needs an order that was observed, and lies within a tenth of the formal.
constexpr double small_safety = 1.25;
constexpr double large_safety = 3;

/// All later changes together, if they shrink with that order.
double still_to_come(double change, double order) { return change / (std::exp2(order) - 1); }

}  // namespace

RefinedFigure judge_refinement(std::string name, std::vector<double> values, double noise) {
  RefinedFigure figure{std::move(name), std::move(values), "diverging", {}, {}, {}};
  const auto finest = figure.values.rbegin();
  const bool three = figure.values.size() > 2;
  const double last = finest[0] - finest[1];
  const double before = three ? finest[1] - finest[2] : 0;

  if (std::abs(last) <= noise) {
    // Two values may agree by chance, so the change before them counts as it would at the formal order.
    figure.convergence = "settled";
    figure.error_estimate =
        std::max(noise, large_safety * std::abs(still_to_come(before / std::exp2(formal_order), formal_order)));
  } else if (!three) {
    figure.convergence = "assumed";
    figure.extrapolated = *finest + still_to_come(last, formal_order);
    figure.error_estimate = large_safety * std::abs(still_to_come(last, formal_order));
  } else if (!(std::abs(last) + noise < std::abs(before))) {
    return figure;
  } else if (std::signbit(last) != std::signbit(before)) {
    figure.convergence = "oscillating";
    figure.error_estimate = std::abs(before);
  } else {
    const double order = std::log2(before / last);
    const double safety = std::abs(order - formal_order) <= formal_order / 10 ? small_safety : large_safety;
    figure.convergence = "monotone";
    figure.order = order;
    figure.extrapolated = *finest + still_to_come(last, order);
    figure.error_estimate = safety * std::abs(still_to_come(last, std::min(order, formal_order)));
  }
  return figure;
}

}  // namespace exastep
