// Grids past 2^31 nodes. Each needs 18 GB, and is skipped without.
#include <gtest/gtest.h>

#include "model/model.hpp"
#include "support/context.hpp"

namespace exastep::test {
namespace {

class Unwatched final : public Monitor {
 public:
  bool wants(Index /*sweep*/) override { return false; }
  void observe(Index /*sweep*/, double /*norm*/) override {}
};

/// Noise in the last nodes along the slowest axis, counted from the end, with a heated boundary beyond them.
Problem problem_on(const Domain& domain) {
  constexpr Index noisy_layers = 8;
  const int outer = domain.dims - 1;
  Problem problem;
  problem.grid.domain = domain;
  for (int axis = 0; axis < domain.dims; ++axis)
    problem.grid.size[axis] = static_cast<double>(problem.grid.intervals(axis));
  const Index first = domain.points[outer] - noisy_layers;
  const auto sample = [=](const Box& box) {
    Patch patch(box);
    for_each_node(intersect(box, box.with(outer, first, first + noisy_layers)), [&](const Point& at) {
      Point from_first = at;
      from_first[outer] -= first;
      patch[at] = static_cast<double>((from_first[0] * 37 + from_first[1] * 101 + from_first[2] * 59) % 97);
    });
    return patch;
  };
  problem.initial = Field(sample, {});
  problem.sides[0].value = Field(1);
  problem.sides[2 * outer + 1].flux = Field(3);
  return problem;
}

/// The end of a huge grid must come out as the end of a short one.
void expect_end_matches_short_grid(const Domain& huge) {
  constexpr Index sweeps = 4;
  constexpr Index compared_layers = 12;
  const int outer = huge.dims - 1;
  ASSERT_GT(huge.box().with(outer, compared_layers, huge.points[outer]).cells(), Index{1} << 31);
  const auto end_of = [&](const Domain& domain, const std::string& backend) {
    const Problem problem = problem_on(domain);
    RunSettings settings;
    settings.backend = backend;
    settings.precision = Precision::f32;
    Model model({}, problem, settings);
    model.start_jacobi(1, 1);
    Unwatched unwatched;
    model.sweeps.run(sweeps, unwatched);
    const Box end = domain.box().with(outer, domain.points[outer] - compared_layers, domain.points[outer]);
    return model.field.blocks().front().read(end).values;
  };
  Domain cut = huge;
  cut.points[outer] = compared_layers + 2 * sweeps;
  try {
    EXPECT_TRUE(end_of(huge, context().backend) == end_of(cut, "reference"));
  } catch (const TooLarge& refusal) {
    GTEST_SKIP() << refusal.what();
  }
}

TEST(LargeGrid, APlane) { expect_end_matches_short_grid({2, {46341, 46360, 1}}); }

TEST(LargeGrid, AVolume) { expect_end_matches_short_grid({3, {1294, 1295, 1295}}); }

}  // namespace
}  // namespace exastep::test
