#include "app/run/grid_convergence.hpp"

#include <cmath>

#include "support/property.hpp"

namespace exastep::test {
namespace {

TEST(GridConvergence, RecoversAPowerLawAndCoversItsError) {
  for_all(200, [] {
    const auto exact = static_cast<double>(draw(-50, 50));
    const double order = static_cast<double>(draw(3, 40)) / 10;
    const auto first_error = static_cast<double>(draw(1, 100) * (draw_one_in(2) ? 1 : -1));
    std::vector<double> values(draw(3, 5));
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = exact + first_error * std::exp2(-order * static_cast<double>(i));
    const RefinedFigure found = judge_refinement("", values, 1e-12);
    const bool good = found.convergence == "monotone" && std::abs(*found.order - order) < 1e-7 &&
                      std::abs(*found.extrapolated - exact) < 1e-7 &&
                      *found.error_estimate > 1.2 * std::abs(values.back() - exact);
    return good ? "" : fmt::format("{}, order {}", found.convergence, found.order.value_or(0));
  });
}

TEST(GridConvergence, GivesNoOrderWhereNoneShows) {
  struct Case {
    std::vector<double> values;
    std::string convergence;
    std::optional<double> error_estimate;
  };
  for (const Case& each : std::vector<Case>{{{4, 1}, "assumed", 3},
                                            {{0, 4, 3}, "oscillating", 4},
                                            {{0, 1, 3}, "diverging", {}},
                                            {{0, 1, -1}, "diverging", {}},
                                            {{0, 1, 1.9375}, "diverging", {}},
                                            {{1, 2, std::nan("")}, "diverging", {}},
                                            {{1, 1.0625, 1}, "settled", 0.125},
                                            {{13, 1, 1}, "settled", 3}}) {
    const RefinedFigure found = judge_refinement("", each.values, 0.125);
    EXPECT_EQ(found.convergence, each.convergence);
    EXPECT_EQ(found.error_estimate, each.error_estimate) << each.convergence;
    EXPECT_FALSE(found.order);
  }
}

}  // namespace
}  // namespace exastep::test
