// Snapshots are on time and change nothing, and data that changes in time gives the same bits for any split.
#include "analysis/outcome.hpp"
#include "app/problem/problem_file.hpp"
#include "app/run/checkpoints.hpp"
#include "app/run/fingerprint.hpp"
#include "contract/random_problem.hpp"
#include "support/scratch.hpp"
#include "time/planning/step_choice.hpp"
#include "time/transient.hpp"

namespace exastep::test {
namespace {

/// The bits of a whole field, summed over the ranks.
std::string digest_of(Model& model) {
  const Box grid = model.field.domain().box();
  return digest_over(model.field, grid,
                     [&](Digest& digest, Block& block, const Box& box) { digest.add(block.read(box), grid); });
}

struct Series {
  std::vector<std::pair<double, std::string>> snapshots;
  std::string last;

  bool operator==(const Series&) const = default;
};

RunSettings spread() {
  RunSettings settings;
  settings.backend = context().backend;
  settings.split = Point{2, 2, 1};
  settings.depth = 3;
  return settings;
}

Series run(const Communicator& group, const Problem& problem, const RunSettings& settings,
           const CheckpointOptions& options = {}) {
  Checkpoints checkpoints(group, options);
  Model model(group, problem, settings);
  Series series;
  solve_transient(model, checkpoints, {}, [&](double time) { series.snapshots.emplace_back(time, digest_of(model)); });
  series.last = digest_of(model);
  return series;
}

void let_change(Field& field) {
  if (field.constant() == 0.0 || draw_one_in(2)) return;
  const auto sample = [still = field](const Box& box, double time) {
    Patch patch = still.sample(box);
    for (double& value : patch.values) value *= 1 + time;
    return patch;
  };
  field = Field(TimeDependence{sample, field.constant().has_value(), "growing", {}}, field.place());
}

std::string snapshots_trial() {
  Problem problem = draw_problem(draw_domain(draw_one_in(2) ? 3 : 2, {20, 9, 5}));
  problem.time = TimeSpan{0.2, 0.04, {}, {}};
  let_change(problem.source);
  for (FixedRegion& region : problem.fixed) let_change(region.value);
  for (Side& side : problem.sides) {
    if (side.value) let_change(*side.value);
    for (Field* field : {&side.flux, &side.transfer, &side.ambient}) let_change(*field);
  }
  RunSettings plain;
  plain.backend = "reference";
  const std::string unwatched = run({}, problem, plain).last;
  problem.output_times = {0, 0.05, 0.07, 0.12, 0.19};
  const Series wanted = run({}, problem, plain);
  if (wanted.last != unwatched) return "snapshots changed the result";
  return wanted.snapshots.size() == 5 && run(context().world, problem, spread()) == wanted ? "" : "the runs differ";
}

TEST(Time, AnySplitGivesTheSameSnapshots) { for_all(context().backend == "cpu" ? 12 : 2, snapshots_trial); }

/// Each kernel of a GPU sees new data here, also from a graph and beside an exchange; few random problems reach all.
TEST(Time, EveryKindOfDataChangesOnBothKindsOfGrid) {
  const std::string sides = R"toml(
      boundary.x_min.value = "cos(y + 9 * t)"
      boundary.x_max.flux = "t * y"
      boundary.y_min = { transfer = "1 + t", ambient = "x * t" }
      fixed = { where = "hypot(x - 5, y - 4) < 3", value = "x - t" }
      time = { end = 0.25, step = 0.04 }
      output.times = [0.05, 0.06, 0.2]
      [equation]
      initial = "sin(x * y)"
      )toml";
  const std::array cases{
      std::pair{"grid.cells = [300, 40]", "source = 't'"},
      std::pair{"grid.points = [30, 14]", "source = 't * x'\nconductivity = 'x != 9'"},
      std::pair{"grid.cells = [21, 9, 7]\nboundary.z_max.value = 't'", "source = 't * z'\nconductivity = 'x != 9.5'"},
      std::pair{"grid.points = [21, 9, 7]\nboundary.z = 'periodic'", "source = 't'"}};
  for (const auto& [grid, equation] : cases) {
    const Problem problem = parse_problem(grid + sides + equation, "all.toml");
    RunSettings plain;
    RunSettings settings = spread();
    plain.backend = "reference";
    plain.precision = settings.precision = problem.grid.cells ? Precision::f32 : Precision::f64;
    settings.graphs = true;
    settings.overlap = problem.grid.cells;
    if (problem.grid.cells && context().world.size() == 1) settings.transport = "peer";
    EXPECT_EQ(run(context().world, problem, settings), run({}, problem, plain)) << grid;
  }
}

TEST(Time, ASnapshotBetweenStepsHasTheFieldAndTheDataOfItsTime) {
  // The solution is x^2 + 2 t, for which the scheme is exact.
  const Problem problem = parse_problem(R"(grid.points = [6, 4]
      equation.initial = "x^2"
      boundary = { x_min = { value = "2 * t" }, x_max = { flux = 10 } }
      time = { end = 1, step = 0.25 }
      output.every = 0.3)",
                                        "exact.toml");
  Checkpoints checkpoints(context().world, {});
  Model model(context().world, problem, spread());
  std::vector<double> times;
  solve_transient(model, checkpoints, {}, [&](double time) {
    times.push_back(time);
    for (const Block& block : model.field.blocks()) {
      const Patch field = block.read(problem.grid.domain.reach(block.owned(), 1));
      for_each_node(field.box(), [&](const Point& at) {
        EXPECT_NEAR(field[at], static_cast<double>(at[0] * at[0]) + 2 * time, 1e-13);
      });
    }
  });
  EXPECT_EQ(times, (std::vector<double>{0, 0.3, 0.6, 0.9, 1}));
}

TEST(Time, ARestartTakesTheSnapshotsThatAreLeft) {
  const Communicator& world = context().world;
  const Scratch scratch;
  const std::filesystem::path saved = world.broadcast(scratch.path() / "saved");
  Problem problem = parse_problem(R"(grid.cells = [6, 4]
      boundary.x_min.value = 1
      time = { end = 1, step = 0.125 }
      output.times = [0.55, 0, 0.2, 0.5, 1])",
                                  "cut.toml");
  const Series whole = run(world, problem, spread());
  RunSettings plain;
  plain.backend = "reference";
  EXPECT_EQ(run({}, problem, plain), whole);
  problem.max_iterations = 4;
  Series joined = run(world, problem, spread(), {saved, std::nullopt});
  EXPECT_EQ(joined.snapshots.size(), 3);
  problem.max_iterations.reset();
  for (int restart = 0; restart < 2; ++restart) {  // The second time, nothing is left.
    const Series rest = run(world, problem, spread(), {saved, saved});
    joined.snapshots.insert(joined.snapshots.end(), rest.snapshots.begin(), rest.snapshots.end());
    joined.last = rest.last;
    EXPECT_EQ(joined, whole);
  }
  world.barrier();
}

TEST(Time, ImplicitStepsEndOnTheOutputTimesAndKeepTheirLength) {
  const Problem problem = parse_problem(
      "grid.cells = [4, 1]\ntime = { end = 7.02, step = 0.1, scheme = 'implicit' }\noutput.every = 0.1", "p.toml", 2);
  EXPECT_EQ(problem.grid.domain.points, (Point{8, 1, 1}));
  const TimeSpan time = problem.time.value_or(TimeSpan());
  const Schedule schedule(given_steps(problem, Scheme::implicit).legs, time.end_place);
  ASSERT_EQ(schedule.steps(), 141);
  for (Index step = 0; step < 140; ++step) EXPECT_EQ(schedule.length_of(step), 0.05);
  for (const double stop : problem.output_times) EXPECT_EQ(schedule.time_at(schedule.moment_of(stop).step), stop);
}

}  // namespace
}  // namespace exastep::test
