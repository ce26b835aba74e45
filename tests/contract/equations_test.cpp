// After the same steps of a user's equations, every back end, depth, split and rank count gives the reference's bits.
#include <hwy/targets.h>

#include <bit>

#include "contract/random_equations.hpp"
#include "contract/transports.hpp"
#include "system/system_simulation.hpp"

namespace exastep::test {
namespace {

/// Returns "" too for a problem that the reference refuses, as it may on a thin axis, and counts the others.
std::string compare_fields_with_reference(const Problem& problem, const RunSettings& settings,
                                          int* compared = nullptr) {
  RunSettings plain;
  plain.backend = "reference";
  plain.precision = settings.precision;
  Checkpointer none;
  std::optional<SystemSimulation> reference;
  try {
    reference.emplace(Communicator(), problem, plain, none);
  } catch (const InputError&) {
    return "";
  }
  if (compared != nullptr) ++*compared;
  reference->solve({});
  SystemSimulation simulation(context().world, problem, settings, none);
  if (const auto shortfall = simulation.solve({}).shortfall) return *shortfall;
  std::string fault;
  for (Block& block : simulation.model().field.blocks()) {
    for (const int array : simulation.model().state()) {
      const Patch got = block.field(array).read(block.owned());
      const Patch wanted = reference->model().field.blocks().front().field(array).read(block.owned());
      for_each_node(block.owned(), [&](const Point& at) {
        if (fault.empty() &&
            (std::bit_cast<Index>(got[at]) != std::bit_cast<Index>(wanted[at]) || !std::isfinite(got[at])))
          fault = fmt::format("field {} at {} is {}, not {}", array, at, got[at], wanted[at]);
      });
    }
  }
  for (const FieldEquation& field : problem.fields) fault += fault.empty() ? "" : "; " + field.law.text;
  return fault;
}

Problem draw_grid_and_sides(const Domain& domain) {
  const Problem drawn = draw_problem(domain);
  Problem problem;
  std::tie(problem.grid, problem.sides, problem.fixed) = std::tie(drawn.grid, drawn.sides, drawn.fixed);
  problem.time = TimeSpan{0, 0.125, {}, {}};
  return problem;
}

RunSettings draw_stencil_settings(const Problem& problem, Precision precision) {
  const int dims = problem.grid.domain.dims;
  RunSettings settings;
  settings.backend = context().backend;
  settings.precision = precision;
  if (!draw_one_in(3)) settings.depth = draw(1, dims == 2 ? 7 : 3);
  if (settings.depth && draw_one_in(2)) settings.tile = (on_gpu() ? 8 : 1024) << draw(0, 3);
  if (draw_one_in(3)) settings.split = Point{draw(1, 2), draw(1, 3), draw(1, dims - 1)};
  // A lone device overlaps only if it sends to itself.
  if (draw_one_in(2)) settings.transport = context().world.size() == 1 ? "peer" : "mpi-staged";
  settings.overlap = draw_one_in(2);
  return settings;
}

std::string equations_trial(const Domain& domain, int* compared) {
  Problem problem = draw_grid_and_sides(domain);
  EquationDrawer(problem).draw_fields(domain.box().cells() > 5000 ? 2 : 3);
  const RunSettings settings = draw_stencil_settings(problem, draw_one_in(2) ? Precision::f64 : Precision::f32);
  problem.time->end = 0.125 * static_cast<double>(settings.depth.value_or(domain.dims == 2 ? 4 : 2) + draw(0, 2));
  return compare_fields_with_reference(problem, settings, compared);
}

std::string web_trial(const Domain& domain, int* compared) {
  Problem problem = draw_grid_and_sides(domain);
  EquationDrawer(problem).draw_web(static_cast<int>(draw(4, 60)));
  problem.time->end = 0.25;
  const Precision precision = draw_one_in(2) ? Precision::f64 : Precision::f32;
  return compare_fields_with_reference(problem, draw_stencil_settings(problem, precision), compared);
}

std::string taps_trial(const Domain& domain, int* compared) {
  Problem problem = draw_grid_and_sides(domain);
  for (Side& side : problem.sides) side.flux = side.transfer = Field();
  problem.initial = noise(draw(1, 1000), -1, 1);
  problem.taps = draw_taps(domain.dims, 16);
  problem.fields.emplace_back().kind = FieldKind::update;
  problem.stored = {0};
  const RunSettings settings = draw_stencil_settings(problem, static_cast<Precision>(draw(0, 3)));
  problem.time = TimeSpan{static_cast<double>(settings.depth.value_or(4) + draw(0, 2)), 1, {}, {}};
  return compare_fields_with_reference(problem, settings, compared);
}

/// `cases` are for the CPU on one rank. A GPU compiles kernels for each, and ranks each run the reference.
void expect_all_match(std::string (*trial)(const Domain&, int*), int cases, const std::function<Domain()>& domain) {
  cases = std::max(2, cases / (context().backend == "cpu" ? context().world.size() : 6));
  int compared = 0;
  for_all(cases, [&] { return trial(domain(), &compared); });
  EXPECT_GE(2 * compared, cases);
}

/// Of several tiles on a CPU, and large enough for walks on a GPU.
Domain large_domain(int dims) {
  Domain domain = draw_domain(dims, {9, 9, 9});
  Point least = dims == 2 ? Point{600, 20, 1} : Point{260, 6, 6};
  if (on_gpu()) least = dims == 2 ? Point{900, 300, 1} : Point{200, 60, 24};
  for (int axis = 0; axis < dims; ++axis) domain.points[axis] += least[axis];
  return domain;
}

TEST(Equations, SmallGridsMatchTheReference) {
  expect_all_match(equations_trial, 90, [] { return draw_domain(2, {40, 30, 1}); });
  expect_all_match(equations_trial, 30, [] { return draw_domain(3, {20, 12, 12}); });
}

TEST(Equations, LargeGridsMatchTheReference) {
  if (context().backend == "reference") GTEST_SKIP() << "the reference has no tiles";
  for (const int dims : {2, 3})
    expect_all_match(equations_trial, on_gpu() ? 48 : 4, [=] { return large_domain(dims); });
}

TEST(Equations, StencilsMatchTheReference) {
  for (const int dims : {2, 3}) {
    expect_all_match(taps_trial, 24, [=] { return draw_domain(dims, {30, 12, 12}); });
    expect_all_match(taps_trial, on_gpu() ? 36 : 4, [=] { return large_domain(dims); });
  }
}

TEST(Equations, EveryInstructionSetMatchesTheReference) {
  if (context().backend != "cpu" || context().world.size() > 1)
    GTEST_SKIP() << "only the cpu back end has instruction sets";
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    expect_all_match(equations_trial, 24, [] { return draw_domain(2, {150, 9, 1}); });
    expect_all_match(taps_trial, 8, [] { return draw_domain(2, {150, 9, 1}); });
    expect_all_match(web_trial, 12, [] { return draw_domain(2, {150, 5, 1}); });
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Transports, CarrySeveralFieldsWithAndWithoutOverlap) {
  Problem problem;
  problem.grid = {{2, {301, 83, 1}, {true, false, false}}, {301, 83, 1}, {}, true};
  problem.time = TimeSpan{1.375, 0.125, {}, {}};
  const std::vector<std::string> names{"u", "v"};
  for (const char* rate : {"laplace(u) - u * v", "dx(u) + dyy(v)"}) {
    FieldEquation& field = problem.fields.emplace_back();
    std::tie(field.kind, field.law) = std::pair(FieldKind::rate, equation_expression(rate, 2, {}, {}, names));
    field.initial = noise(std::ssize(problem.fields), 0, 1);
  }
  problem.stored = {0, 1};
  for_each_transport([&](RunSettings settings, const Site& site) {
    settings.depth = 3;
    settings.overlap = site.group.size() + site.slots() != 4;
    EXPECT_EQ(compare_fields_with_reference(problem, settings), "");
  });
}

}  // namespace
}  // namespace exastep::test
