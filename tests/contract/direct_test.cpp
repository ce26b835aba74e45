// One correction of the direct method solves the equations that the analysis checks, on any split and transport.
#include <hwy/targets.h>

#include "analysis/statistics.hpp"
#include "analysis/system_properties.hpp"
#include "contract/random_problem.hpp"
#include "contract/transports.hpp"
#include "linear/direct/choice.hpp"
#include "linear/direct/corrector.hpp"

namespace exastep::test {
namespace {

/// Any sides, with layers along one axis or none. What might float gets no source.
Problem draw_separable(const Domain& domain) {
  Problem problem = draw_problem(domain);
  problem.time.reset();
  problem.fixed.clear();
  problem.method = Method::direct;
  const Index axis = draw(0, domain.dims - 1);
  const auto draw_layers = [&](double low) {
    if (draw_one_in(2)) return Field(low + 0.3);
    return expression_field(fmt::format("{} + sin(0.7 * {}) ^ 2", low, "xyz"[axis]), problem.grid, {"layers"});
  };
  problem.conductivity = draw_layers(0.01);
  problem.absorption = draw_one_in(3) ? draw_layers(0.001) : Field();
  bool drains = problem.absorption.constant() != 0.0;
  for (int number = 0; number < max_sides; ++number) {
    Side& side = problem.sides[number];
    const bool may_transfer = side.has_transfer() && (problem.conductivity.constant() || number / 2 == axis);
    side.transfer = Field(may_transfer ? std::pow(10.0, draw(-2, 2)) : 0);
    drains = drains || side.value || may_transfer;
  }
  if (drains) return problem;
  problem.source = Field();
  for (Side& side : problem.sides) side.flux = Field();
  return problem;
}

std::string check_correction(const Problem& problem, RunSettings settings, bool compensated = false) {
  settings.multigrid = true;
  Model model(context().world, problem, settings);
  const double before = properties_of(model).residual;
  model.start();
  direct::Corrector corrector(model, *direct::choose_separation(model));
  corrector.build();
  if (compensated) corrector.compensate();
  corrector.correct();
  const FieldStatistics after = statistics_of(model);
  const double allowed = settings.precision == Precision::f32 ? 1e-6 * before + 1e-42 : 1e-12 * before;
  if (after.residual <= allowed + 30 * after.rounding_floor) return "";
  return fmt::format("the residual went from {} to {}", before, after.residual);
}

std::string direct_trial(int dims, const Point& largest) {
  const Problem problem = draw_separable(draw_domain(dims, largest));
  RunSettings settings;
  settings.backend = context().backend;
  settings.precision = draw_one_in(3) ? Precision::f32 : Precision::f64;
  if (draw_one_in(2)) settings.split = Point{draw(1, 3), draw(1, 3), dims == 3 ? draw(1, 2) : 1};
  return check_correction(problem, settings, draw_one_in(4));
}

/// Ranks that share a GPU take milliseconds over each exchange.
int direct_cases(int most) {
  return on_gpu() || context().world.size() > 2 ? static_cast<int>(divide_up(most, 10)) : most;
}

TEST(Direct, SolvesRandomGrids) {
  for_all(direct_cases(150), [] { return direct_trial(2, {draw_one_in(2) ? 5 : 70, 50, 1}); });
  for_all(direct_cases(150), [] { return direct_trial(3, {draw_one_in(2) ? 5 : 30, 14, 14}); });
}

/// Large enough for threads, and for several tiles of a product each way.
TEST(Direct, SolvesLargeRandomGrids) {
  for_all(3, [] { return direct_trial(2, {700, 500, 1}); });
  for_all(3, [] { return direct_trial(3, {150, 150, 20}); });
}

/// Their periods have small factors, so a CPU takes them by Fourier transforms. A GPU does so for powers of two.
TEST(Direct, SolvesAxesBetweenMirrors) {
  for_all(context().world.size() == 1 ? 60 : direct_cases(60), [] {
    const Index intervals =
        (on_gpu() ? std::array{128, 256, 512, 1024, 2048} : std::array{128, 160, 192, 210, 225})[draw(0, 4)];
    Problem problem;
    problem.method = Method::direct;
    problem.grid.cells = draw_one_in(2);
    const int dims = draw_one_in(2) ? 2 : 3;
    const Index axis = draw(0, dims - 2);
    Domain& domain = problem.grid.domain = {dims, {draw(2, 19), draw(2, 9), dims == 2 ? 1 : 3}};
    domain.periodic[axis] = draw_one_in(3);
    domain.points[axis] = intervals + (problem.grid.cells || domain.periodic[axis] ? 0 : 1);
    problem.initial = noise(draw(1, 99), -1, 1);
    problem.absorption = expression_field(dims == 2 ? "1 + y" : "1 + z", problem.grid, {"layers"});
    for (const Index side : {2 * axis, 2 * axis + 1}) {
      if (!domain.periodic[axis] && draw_one_in(2)) problem.sides[side].value = Field(1);
    }
    return check_correction(problem, settings_with_devices(1));
  });
}

TEST(Direct, SolvesWithEveryInstructionSet) {
  if (context().backend != "cpu" || context().world.size() > 1) GTEST_SKIP() << "one rank of the cpu back end tests it";
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    for_all(16, [] { return draw_one_in(2) ? direct_trial(3, {40, 30, 9}) : direct_trial(2, {200, 200, 1}); });
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Transports, CarryTheDirectMethodsTransposes) {
  Problem problem;
  problem.grid.domain = {3, {23, 19, 7}, {false, true, false}};
  problem.method = Method::direct;
  problem.source = noise(7, -1, 1);
  problem.absorption = expression_field("1 + z", problem.grid, {"layers"});
  problem.sides[0].value = Field(1);
  for_each_transport([&](RunSettings settings, const Site& site) {
    settings.split = Point{site.group.size(), site.slots(), 1};
    EXPECT_EQ(check_correction(problem, settings), "");
  });
}

}  // namespace
}  // namespace exastep::test
