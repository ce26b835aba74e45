// A solver or a stepper that has run can run again, and then gives what a new one would.
#include "contract/random_problem.hpp"
#include "linear/linear_solver.hpp"
#include "time/explicit_stepper.hpp"
#include "time/implicit_stepper.hpp"

namespace exastep::test {
namespace {

Problem cooled_plate() {
  Problem problem;
  problem.grid.domain = {2, {19, 14, 1}};
  problem.grid.size = {18, 13, 1};
  problem.conductivity = noise(1, 0.5, 1);
  problem.initial = noise(2, 0, 1);
  problem.sides[0].value = Field(1);
  problem.sides[3] = {std::nullopt, Field(), Field(0.5), Field(-1)};
  return problem;
}

RunSettings in_two_blocks(bool multigrid) {
  RunSettings settings;
  settings.backend = context().backend;
  settings.split = Point{2, 1, 1};
  settings.multigrid = multigrid;
  return settings;
}

/// Of this rank's nodes.
double distance(Model& one, Model& other) {
  double greatest = 0;
  auto twin = other.field.blocks().begin();
  for (const Block& block : one.field.blocks()) {
    const Patch own = block.read(block.owned());
    const Patch its = twin++->read(block.owned());
    for_each_node(block.owned(), [&](const Point& at) { greatest = std::max(greatest, std::abs(own[at] - its[at])); });
  }
  return greatest;
}

TEST(Reuse, ALinearSolverTakesANewSourceAndCriterion) {
  for (const bool multigrid : {false, true}) {
    const auto solve = [](Model& model, LinearSolver& solver, double tolerance) {
      const SystemProperties found = properties_of(model);
      Criterion criterion(model, found);
      criterion.tolerance = tolerance;
      Outcome outcome;
      solver.solve(found, criterion, outcome);
      EXPECT_EQ(outcome.shortfall, std::nullopt);
      EXPECT_LE(outcome.error_estimate.value_or(HUGE_VAL), tolerance);
    };
    const Problem problem = cooled_plate();
    Checkpointer none;
    Model used(context().world, problem, in_two_blocks(multigrid));
    Model fresh(context().world, problem, in_two_blocks(multigrid));
    const auto solver = make_linear_solver(used, none, {});
    solve(used, *solver, 1e-2);
    fresh.shift_source(0.01);
    solve(fresh, *make_linear_solver(fresh, none, {}), 1e-5);
    EXPECT_TRUE(context().world.any(distance(used, fresh) > 1));

    used.shift_source(0.01);
    solve(used, *solver, 1e-5);
    EXPECT_LT(distance(used, fresh), 2e-4) << (multigrid ? "multigrid" : "Jacobi");
  }
}

/// The second leg's steps are shorter, so a CUDA graph of the first would be wrong for it.
TEST(Reuse, ATimeStepperGoesOnWithAnotherLength) {
  Problem problem = cooled_plate();
  problem.time = TimeSpan{3, 0.1, {}, {}};
  const Schedule schedule({{2, 20}, {3, 20}}, {});
  SparseMonitor monitor;
  for (const bool implicit : {false, true}) {
    const auto stepper_of = [&](Model& model) -> std::unique_ptr<TimeStepper> {
      if (implicit) return std::make_unique<ImplicitStepper>(model, schedule.steps());
      return std::make_unique<ExplicitStepper>(model, schedule.length_of(model.iterations.done()));
    };
    Model used(context().world, problem, in_two_blocks(implicit));
    const auto stepper = stepper_of(used);
    stepper->advance(schedule, 20, monitor);

    Model fresh(context().world, problem, in_two_blocks(implicit));
    auto twin = used.field.blocks().begin();
    for (Block& block : fresh.field.blocks()) block.write(twin++->read(block.owned()));
    fresh.field.wait_for_devices();
    fresh.iterations.resume(20);
    stepper_of(fresh)->advance(schedule, 40, monitor);
    EXPECT_TRUE(context().world.any(distance(used, fresh) > 1e-2));

    stepper->advance(schedule, 40, monitor);
    EXPECT_LE(distance(used, fresh), implicit ? 1e-6 : 0);
  }
}

}  // namespace
}  // namespace exastep::test
