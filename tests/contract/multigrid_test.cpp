// Multigrid solves the equations that the analysis checks, with any levels, split and transport.
#include <hwy/targets.h>

#include "analysis/closed_components.hpp"
#include "analysis/outcome.hpp"
#include "analysis/system_properties.hpp"
#include "contract/random_problem.hpp"
#include "contract/transports.hpp"
#include "linear/cg/preconditioned_solver.hpp"

namespace exastep::test {
namespace {

using multigrid::PreconditionedSolver;
using multigrid::Thresholds;

RunSettings for_multigrid(const std::string& backend, Precision precision) {
  RunSettings settings;
  settings.backend = backend;
  settings.precision = precision;
  settings.multigrid = true;
  return settings;
}

/// Returns the iterations. What floats gets the level that a solve would give it.
int converge(Model& model, const Thresholds& thresholds, double share) {
  model.start();
  const ClosedLevels levels(model, 0);
  PreconditionedSolver solver(model, {}, thresholds);
  solver.build(0);
  solver.restart();
  const double target = share * solver.norm();
  int iterations = 0;
  for (; solver.norm() > target && solver.state() == PreconditionedSolver::State::falling; ++iterations)
    solver.iterate();
  model.field.exchange_halos();
  levels.restore();
  if (properties_of(model).is_singular())
    model.shift_field(-statistics_of(model).integral / model.problem.grid.volume());
  return iterations;
}

double size_of(Model& model) {
  const FieldStatistics found = statistics_of(model);
  return std::max({found.max, -found.min, 1e-37});
}

std::string differences(Model& model, Model& reference, double allowed) {
  std::string fault;
  for (const Block& block : model.field.blocks()) {
    const Patch field = block.read(block.owned());
    const Patch oracle = reference.field.blocks().front().read(block.owned());
    for_each_node(block.owned(), [&](const Point& at) {
      if (!(std::abs(field[at] - oracle[at]) <= allowed) && fault.empty())
        fault = fmt::format("node {} {} {} is {}, not {}", at[0], at[1], at[2], field[at], oracle[at]);
    });
  }
  return fault;
}

std::string check_solve(const Problem& problem, const RunSettings& settings, const Thresholds& thresholds) {
  const bool is_f32 = settings.precision == Precision::f32;
  Model reference({}, problem, for_multigrid("reference", Precision::f64));
  const double first_size = size_of(reference);
  converge(reference, {}, 1e-12);
  Model model(context().world, problem, settings);
  const double before = properties_of(model).residual;
  const int iterations = converge(model, thresholds, is_f32 ? 1e-7 : 1e-12);
  const FieldStatistics after = statistics_of(model);
  if (!(after.residual <= (is_f32 ? 2e-7 : 2e-12) * before + 30 * after.rounding_floor + (is_f32 ? 1e-42 : 0)))
    return fmt::format("the residual went from {} to {} in {} iterations", before, after.residual, iterations);
  if (iterations > 60) return fmt::format("it took {} iterations", iterations);
  return differences(model, reference, (is_f32 ? 2e-3 : 1e-7) * std::max(first_size, size_of(reference)));
}

/// Nothing flows into a part that might float.
Problem draw_solvable(const Domain& domain) {
  Problem problem = draw_problem(domain);
  problem.time.reset();
  const Patch conductivity = problem.conductivity.sample(domain.box());
  bool is_dirichlet = !problem.fixed.empty();
  for (const Side& side : problem.sides) is_dirichlet = is_dirichlet || side.value || side.transfer.constant() != 0.0;
  if (is_dirichlet && std::ranges::min(conductivity.values) > 0) return problem;
  problem.source = Field();
  for (Side& side : problem.sides) side.flux = Field();
  return problem;
}

std::string multigrid_trial(int dims, const Point& largest) {
  const Problem problem = draw_solvable(draw_domain(dims, largest));
  RunSettings settings = for_multigrid(context().backend, draw_one_in(3) ? Precision::f32 : Precision::f64);
  if (draw_one_in(2)) settings.split = Point{draw(1, 3), draw(1, 3), dims == 3 ? draw(1, 2) : 1};
  if (draw_one_in(2)) settings.transport = context().world.size() == 1 ? "peer" : "mpi-staged";
  settings.graphs = !draw_one_in(3);
  const Index least_block_nodes = std::max(draw(1, 200), problem.grid.domain.box().cells() / 100);
  return check_solve(problem, settings, {least_block_nodes, draw_one_in(2) ? draw(1, 30) : 200, draw_one_in(3)});
}

/// Ranks that share a GPU take milliseconds over each exchange.
int multigrid_cases(int most) {
  const int ranks = context().world.size();
  if (on_gpu()) return static_cast<int>(divide_up(most, ranks == 1 ? 4 : 30));
  return context().backend == "cpu" && ranks <= 2 ? most : (most + 3) / 4;
}

TEST(Multigrid, SolvesRandomPlanes) {
  for_all(multigrid_cases(100), [] { return multigrid_trial(2, {70, 50, 1}); });
}

TEST(Multigrid, SolvesRandomVolumes) {
  for_all(multigrid_cases(60), [] { return multigrid_trial(3, {30, 14, 14}); });
}

/// Large enough that threads share a task, and that a chain of tasks passes in several advances.
TEST(Multigrid, SolvesLargeRandomGrids) {
  for_all(multigrid_cases(3), [] { return multigrid_trial(2, {700, 500, 1}); });
  for_all(multigrid_cases(3), [] { return multigrid_trial(3, {150, 60, 40}); });
}

TEST(Multigrid, SolvesWithEveryInstructionSet) {
  if (context().backend != "cpu" || context().world.size() > 1) GTEST_SKIP() << "one rank of the cpu back end tests it";
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    for_all(16, [] { return draw_one_in(2) ? multigrid_trial(3, {40, 9, 9}) : multigrid_trial(2, {70, 30, 1}); });
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// The share of the residual that two iterations leave. It depends on every exchange of every level.
double left_after_two_iterations(const Problem& problem, const RunSettings& settings, const Thresholds& thresholds) {
  Model model(context().world, problem, settings);
  model.start();
  PreconditionedSolver solver(model, {}, thresholds);
  solver.build(0);
  solver.restart();
  const double first = solver.norm();
  for (int i = 0; i < 2; ++i) solver.iterate();
  return solver.norm() / first;
}

TEST(Transports, CarryGeometricAndAlgebraicMultigrid) {
  Problem problem;
  problem.grid.domain = {3, {23, 19, 13}, {false, true, false}};
  problem.grid.size = {22, 19, 12};
  problem.conductivity = noise(7, 0.1, 1, 0.1);
  problem.sides[0].value = Field(1);
  problem.sides[1].value = Field(-2);
  for_each_transport([&](RunSettings settings, const Site& site) {
    settings.multigrid = true;
    // Starting NCCL or NVSHMEM takes seconds, so the rank counts share out the hierarchies.
    const Thresholds thresholds{100, 100, (site.group.size() + site.slots()) % 2 == 0};
    RunSettings plain = for_multigrid("reference", Precision::f64);
    plain.split = settings.split = Point{site.group.size(), site.slots(), 1};
    const double wanted = left_after_two_iterations(problem, plain, thresholds);
    EXPECT_LT(wanted, 0.1);
    EXPECT_NEAR(left_after_two_iterations(problem, settings, thresholds), wanted, 1e-4 * wanted);
  });
}

}  // namespace
}  // namespace exastep::test
