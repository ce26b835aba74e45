// The modes that steps are planned on behave as the schemes do.
#include "time/planning/step_planner.hpp"

#include <gtest/gtest.h>

namespace exastep::test {
namespace {

constexpr Quadratic forcing{0.5, -2, 3};

double stepped_by_hand(Scheme scheme, double decay, Index steps) {
  const double length = 1 / static_cast<double>(steps);
  double y = 1;
  for (Index step = 0; step < steps; ++step) {
    const double s = static_cast<double>(step) * length;
    const auto slope = [&](double share, double at) {
      return (value_of(forcing, at) - decay * y) / (1 + share * length * decay);
    };
    if (scheme == Scheme::forward_euler) {
      y += length * slope(0, s);
    } else {
      y += (1 - stage_share) * length * slope(stage_share, s + stage_share * length);
      y += stage_share * length * slope(stage_share, s + length);
    }
  }
  return y;
}

TEST(Propagator, IsThatOfSingleSteps) {
  for (const Scheme scheme : {Scheme::forward_euler, Scheme::implicit}) {
    for (const Index steps : {1, 2, 7, 100, 1023}) {
      for (const double decay : {0.0, 0.3, 1.7})
        EXPECT_NEAR(1 + Propagator::in_steps(scheme, decay, steps).increment(1, forcing, 1),
                    stepped_by_hand(scheme, decay, steps), 1e-13);
    }
  }
}

TEST(Propagator, OfManyStepsIsTheExactOne) {
  for (const double decay : {0.0, 1e-9, 0.49, 0.51, 30.0, 1e6}) {
    EXPECT_NEAR(Propagator::in_steps(Scheme::implicit, decay, Index{1} << 40).increment(1, forcing, 1),
                Propagator::exact(decay).increment(1, forcing, 1), 1e-13)
        << decay;
  }
}

TEST(StepPlanner, TakesStepsByTheSchemesOrderAndEndsThemOnTheOutputs) {
  const StepPlanner planner({}, {1e-3}, 1, 1e9);
  const StepPlan coarse = planner.plan(Scheme::implicit, HUGE_VAL, 1e-3);
  const StepPlan fine = planner.plan(Scheme::implicit, HUGE_VAL, 1e-5);
  ASSERT_EQ(coarse.legs.size(), 2);
  EXPECT_EQ(coarse.legs[0].to, 1e-3);
  EXPECT_LT(coarse.steps(), 40);
  EXPECT_NEAR(fine.steps() / coarse.steps(), 10, 1.5);
  EXPECT_TRUE(fine.error > 1e-6 && fine.error <= 1e-5) << fine.error;
  // Stability alone makes these exact enough.
  EXPECT_EQ(planner.plan(Scheme::forward_euler, 1e-9, 1e-3).steps(), 1e9);
}

}  // namespace
}  // namespace exastep::test
