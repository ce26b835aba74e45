// Every kind of slot gives the bits of a stored field, and fused steps with data in time those of single ones.
#include "base/error.hpp"
#include "contract/random_problem.hpp"
#include "model/load.hpp"
#include "support/expressions.hpp"
#include "time/transient.hpp"

namespace exastep::test {
namespace {

/// The same values, with nothing known about them.
Field opaque(const Field& field) {
  if (field.constant()) return field;
  if (field.changes()) return {TimeDependence{field.time_dependence()->sample, false, "opaque", {}}, {}};
  return {[field](const Box& box) { return field.sample(box); }, {}};
}

void let_data_change(Problem& problem) {
  const auto change = [&](Field& field, const Grid& grid) {
    constexpr std::array data{"cos(9 * t)", "t * x - y / 9", "exp(-((x - 40 * t)^2 + y^2) / 30)"};
    if (field.constant() != 0.0 && draw_one_in(2)) field = expression_field(draw_from(data), grid, {"data"});
  };
  for (FixedRegion& region : problem.fixed) change(region.value, problem.grid);
  for (int number = 0; number < max_sides; ++number) {
    Side& side = problem.sides[number];
    const Grid grid = problem.grid.with_nodes_on(number);
    if (side.value) change(*side.value, grid);
    for (Field* field : {&side.flux, &side.ambient}) change(*field, grid);
    if (side.has_transfer() && draw_one_in(2)) side.transfer = expression_field("sin(9 * t)^2", grid, {"transfer"});
  }
}

std::string slots_trial(const Point& plane, const Point& volume) {
  Problem problem = draw_problem(draw_one_in(2) ? draw_domain(2, plane) : draw_domain(3, volume));
  problem.time = TimeSpan{0.04 * static_cast<double>(draw(1, 11)), 0.04, {}, {}};
  // A GPU gives the host's bits for all of these: the host evaluates their functions.
  const std::array sources{"sin(t)",
                           "exp(-y) * t",
                           "abs(x - 20 * t) < 3 && y > 1 ? x * y / 7 : t",
                           "min(x, y / 3) - t",
                           "2 * exp(-((x - 90 * t)^2 + (y - 3)^2) / 50)",
                           "(x - 90 * t)^2 + y^2 < 70 ? cos(t) : 0.5",
                           "x + y > 50 * t ? sqrt(x + y - 50 * t) : 0"};
  problem.source = expression_field(draw_from(sources), problem.grid, {"source"});
  if (draw_one_in(2)) let_data_change(problem);
  // The host then writes all data anew between any two steps.
  Problem stored = problem;  // NOLINT(misc-const-correctness): it changes through pointers to members
  for (const CoefficientRule& rule : coefficient_rules) stored.*rule.field = opaque(problem.*rule.field);

  RunSettings settings;
  settings.backend = "reference";
  settings.precision = draw_from(std::array{Precision::f32, Precision::f64, Precision::f64, Precision::f16});
  Model oracle({}, stored, settings);
  settings.backend = context().backend;
  settings.split = Point{draw(1, 2), draw(1, 2), 1};
  if (draw_one_in(2)) settings.depth = draw(1, 9);
  if (draw_one_in(3)) settings.transport = context().world.size() == 1 ? "peer" : "mpi-staged";
  settings.overlap = draw_one_in(2);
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

TEST(Slots, GiveTheBitsOfStoredFields) {
  const bool does_all = context().world.size() == 1 && context().backend != "cuda";
  for_all(does_all ? 32 : 8, [] { return slots_trial({150, 40, 1}, {40, 9, 7}); });
  for_all(does_all ? 12 : 4, [] { return slots_trial({700, 120, 1}, {130, 80, 14}); });
}

TEST(Slots, ADeviceGivesALargeSteadySourceTheHostsValues) {
  Problem problem;
  problem.grid = {{3, {131, 100, 81}, {false, true, false}}, {1, 2, 3}};
  problem.source = expression_field("sin(7 * x) * y / (1 + z)", problem.grid, {});
  RunSettings settings;
  settings.backend = context().backend;
  const Model model(context().world, problem, settings);
  for (const BlockOperator& op : model.operators) {
    for (const Image& image : problem.grid.domain.images(op.block().layout().box))
      EXPECT_TRUE(op.read(Coefficient::source, image.box).values == source_terms(model, image.original, 0).values);
  }
}

TEST(Slots, AnExpressionThatLeavesItsRangeIsRefusedAtThatStep) {
  for (const auto& [source, cause] : {std::pair{"sqrt(x + y - 3 * t)", "NaN at (0, 0) and t = 0.125"},
                                      {"exp(-(x - t)^2 - y^2) / (0.625 - t)", "and t = 0.625"},
                                      {"t > 0.5 ? 1e300 * x * y : 0", "beyond the range of f32"}}) {
    Problem problem;
    problem.grid = {{2, {90, 60, 1}}, {89, 59, 1}};
    problem.time = TimeSpan{4, 0.125, {}, {}};
    problem.source = expression_field(source, problem.grid, {"source"});
    RunSettings settings;
    settings.backend = context().backend;
    settings.precision = Precision::f32;
    try {
      Model model(context().world, problem, settings);
      Checkpointer none;
      solve_transient(model, none, {}, {});
      ADD_FAILURE() << source;
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), Status::bad_input);
      EXPECT_TRUE(std::string(error.what()).find(cause) != std::string::npos) << error.what();
    }
  }
}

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
  EXPECT_EQ(kind_of("x * y"), SlotKind::stored);
  for (const char* source : {"t", "exp(-z) * t", "x * y * t", "sin(x * y) * t", "x * y / (t - 0.5)"})
    EXPECT_EQ(kind_of(source), SlotKind::expression) << source;
  EXPECT_EQ(equation_of(problem, Precision::f32).signature.slots[Coefficient::capacity], SlotKind::material);
}

}  // namespace
}  // namespace exastep::test
