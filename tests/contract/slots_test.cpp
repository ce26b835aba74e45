// Every kind of slot gives the bits of a stored field.
#include "contract/random_problem.hpp"
#include "time/transient.hpp"

namespace exastep::test {
namespace {

/// The same values, with nothing known about them.
Field opaque(const Field& field) {
  if (field.constant()) return field;
  if (field.changes()) return {TimeDependence{field.time_dependence()->sample, false, "opaque", {}}, {}};
  return {[field](const Box& box) { return field.sample(box); }, {}};
}

std::string slots_trial() {
  Problem problem = draw_problem(draw_one_in(2) ? draw_domain(2, {150, 40, 1}) : draw_domain(3, {40, 9, 7}));
  problem.time = TimeSpan{0.2, 0.04, {}, {}};
  const std::array sources{"sin(t)", "exp(-y) * t", "abs(x - 20 * t) < 3 && y > 1 ? x * y / 7 : t",
                           "min(x, y / 3) - t"};
  problem.source = expression_field(sources[draw(0, 3)], problem.grid, {"source"});
  Problem stored = problem;
  for (const CoefficientRule& rule : coefficient_rules) stored.*rule.field = opaque(problem.*rule.field);

  RunSettings settings;
  settings.backend = "reference";
  settings.precision = draw_one_in(2) ? Precision::f32 : Precision::f64;
  Model oracle({}, stored, settings);
  settings.backend = context().backend;
  settings.split = Point{draw(1, 2), draw(1, 2), 1};
  Model model(context().world, problem, settings);
  Checkpointer none;
  const Outcome wanted = solve_transient(oracle, none, {}, {});
  if (solve_transient(model, none, {}, {}).statistics.flux.totals != wanted.statistics.flux.totals)
    return "the fluxes differ";
  for (const Block& block : model.field.blocks()) {
    if (block.read(block.owned()).values != oracle.field.blocks().front().read(block.owned()).values)
      return "the fields differ";
  }
  return "";
}

TEST(Slots, GiveTheBitsOfStoredFields) { for_all(context().world.size() == 1 ? 32 : 8, slots_trial); }

TEST(Slots, AreTheSmallestThatKeepTheBitsAndTheChecks) {
  Problem problem;
  problem.grid.domain = {3, {9, 9, 9}};
  problem.time = TimeSpan{1, 0.001, {}, {}};
  problem.capacity = Field([](const Box& box) { return Patch(box, 2); }, {}).with(std::vector{2.0, 3.0});
  const auto kind_of = [&](const char* source) {
    problem.source = expression_field(source, problem.grid, {});
    return equation_of(problem, Precision::f32).signature.slots[Coefficient::source];
  };
  EXPECT_EQ(kind_of("2"), SlotKind::constant);
  EXPECT_EQ(kind_of("exp(-z) * t"), SlotKind::per_axis);
  EXPECT_EQ(kind_of("x * y * t"), SlotKind::expression);
  for (const char* source :
       {"x * y", "sin(x) * y * t", "x * y / (t - 0.5)", "min(1, x * y / (t - 0.5))", "1e300 * x * y * t"})
    EXPECT_EQ(kind_of(source), SlotKind::stored) << source;
  EXPECT_EQ(equation_of(problem, Precision::f32).signature.slots[Coefficient::capacity], SlotKind::material);
}

}  // namespace
}  // namespace exastep::test
