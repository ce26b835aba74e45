// Each device converts and surveys its own arrays. What it finds must be what the reference back end finds.
#include "analysis/statistics.hpp"
#include "analysis/surveys.hpp"
#include "analysis/system_properties.hpp"
#include "contract/random_problem.hpp"
#include "model/fixed_regions.hpp"

namespace exastep::test {
namespace {

struct Analysis {
  std::map<std::string, double> exact;
  std::map<std::string, double> norms;  ///< Their last digits depend on the order of the sum.
};

Analysis analysis_of(const Communicator& group, const Problem& problem, const RunSettings& settings) {
  Model model(group, problem, settings);
  Analysis found;
  if (problem.time) {
    const StepLimits limits = step_limits(model, problem.grid.domain.box());
    found.exact = {{"stable step", limits.stable}, {"monotone step", limits.monotone}};
    model.start_stepping(0.07);
    const Survey loss = survey_of(model, Goal::loss, problem.grid.domain.box(), 0x1p-20);
    for (int sum = 0; sum < survey_sums; ++sum) found.exact[fmt::format("loss {}", sum)] = loss.sums[sum].total(group);
  } else {
    const SystemProperties before = properties_of(model);
    found.exact = {{"net inflow", before.net_source},
                   {"gross inflow", before.gross_source},
                   {"any held", static_cast<double>(before.any_dirichlet)},
                   {"any sink", static_cast<double>(before.any_sink)},
                   {"any insulator", static_cast<double>(before.any_insulator)}};
    found.norms = {{"right-hand side", before.right_hand_side}, {"first residual", before.residual}};
    model.start_jacobi(0.75, 1);
  }
  model.sweeps.sweep_once();
  const FieldStatistics after = statistics_of(model);
  found.exact.insert({{"integral", after.integral}, {"min", after.min}, {"max", after.max}});
  for (const auto& [name, flux] : after.flux.totals) found.exact["flux " + name] = flux;
  found.norms.insert({{"absorbed", after.flux.absorbed},
                      {"residual", after.residual},
                      {"rounding floor", after.rounding_floor},
                      {"gross residual", after.gross_residual},
                      {"largest residual", after.largest_residual}});
  return found;
}

std::string analysis_trial() {
  const bool is_3d = draw_one_in(2);
  const Problem problem = draw_problem(draw_domain(is_3d ? 3 : 2, is_3d ? Point{40, 24, 24} : Point{300, 90, 1}));
  RunSettings settings;
  settings.backend = "reference";
  settings.precision = std::array{Precision::f64, Precision::f32, Precision::f16, Precision::bf16}[draw(0, 3)];
  const Analysis wanted = analysis_of({}, problem, settings);
  settings.backend = context().backend;
  settings.split = Point{draw(1, 2), draw(1, 2), is_3d ? draw(1, 2) : 1};
  const Analysis got = analysis_of(context().world, problem, settings);
  for (const auto& [name, value] : wanted.exact) {
    if (got.exact.at(name) != value) return fmt::format("{} is {}, not {}", name, got.exact.at(name), value);
  }
  for (const auto& [name, value] : wanted.norms) {
    if (!(std::abs(got.norms.at(name) - value) <= 1e-12 * value))
      return fmt::format("{} is {}, not {}", name, got.norms.at(name), value);
  }
  return "";
}

TEST(Analysis, UsesTheWeightsThatTheSweepsUse) {
  Problem problem;
  problem.grid.domain = {3, {5, 5, 5}};
  problem.grid.size = {4, 4, 4};
  RunSettings settings;
  std::tie(settings.backend, settings.precision) = std::pair(context().backend, Precision::f32);
  Model model({}, problem, settings);
  const LocalSystem system = model.operators.front().fetch(problem.grid.domain.box());
  for (const double weight : system.op.weight) EXPECT_EQ(weight, 0x1.555556p-3) << "1 / 6, rounded to f32";
}

RunSettings own_settings() {
  RunSettings settings;
  settings.backend = context().backend;
  return settings;
}

TEST(Analysis, SumsValuesOfAnySizeExactly) {
  Problem problem;
  problem.grid = {{3, {40, 21, 20}}, {40, 21, 20}, {}, true};
  // The planes along z cancel in pairs but for one node, which is far below the rounding of most others.
  const Field exponents = noise(7, -600, 600);
  const auto sample = [=](const Box& box) {
    Patch patch(box);
    for_each_node(box, [&](const Point& at) {
      const Point twin{at[0], at[1], at[2] % 10};
      patch[at] = (at[2] < 10 ? 1 : -1) * std::exp(exponents.sample(box_at(twin))[twin]);
      if (at[1] == 20) patch[at] = at == Point{3, 20, 5} ? 0x1p-1000 : 0;
    });
    return patch;
  };
  problem.initial = Field(sample, {"wild"});
  problem.time.emplace();
  Model model(context().world, problem, own_settings());
  EXPECT_EQ(statistics_of(model).integral, 0x1p-1000);
}

TEST(Analysis, ArraysOfTheHostCrossInSlabsBothWays) {
  Problem problem;
  problem.grid.domain = {3, {131, 130, 129}};
  Model model({}, problem, own_settings());
  Block& block = model.field.blocks().front();
  const Layout dense = Layout::dense(block.owned());
  std::vector<double> given(dense.size);
  std::iota(given.begin(), given.end(), -5);
  // It runs backwards along x.
  const ArrayView mirrored{reinterpret_cast<std::byte*>(&given[130]), {}, {-1, dense.stride[1], dense.stride[2]}};
  const ValueRange range = block.load({mirrored, {}}, dense.box, {});
  EXPECT_EQ(std::tuple(range.least, range.least_positive, range.greatest), std::tuple(-5, 1, given.back()));
  block.add(dense.box, 0.5);
  std::vector<double> back(dense.size);
  block.store(ArrayView::of(reinterpret_cast<std::byte*>(back.data()), dense, Precision::f64));
  Index wrong = 0;
  for_each_node(dense.box, [&](const Point& at) {
    wrong += back[dense.index(at)] == given[dense.index({130 - at[0], at[1], at[2]})] + 0.5 ? 0 : 1;
  });
  EXPECT_EQ(wrong, 0);
}

std::string region_trial() {
  Problem problem;
  problem.grid.domain = draw_domain(3, {40, 24, 24});
  const auto share = [] { return static_cast<double>(draw(0, 16)) / 16; };
  // The last two hold where an operand is no number, which bounds do not see.
  constexpr std::array shapes{"(x - {})^2 + (y - {})^2 + (z - {})^2 < 0.05", "x >= {} && y <= {} && abs(z - {}) < 0.2",
                              "x == {} || sin(9 * y) * {} > z + {}", "sqrt(x - {}) < 9 ? 0 : y + {} > {}",
                              "(x - {})^0.5 + {} > -1 - {} ? 0 : 1"};
  const std::string text = fmt::format(fmt::runtime(shapes[draw(0, 4)]), share(), share(), share());
  problem.fixed.push_back({"region", expression_field(text, problem.grid, {"where"}), Field()});
  Patch found(problem.grid.domain.box());
  for_each_fixed(problem, found.box(), [&](std::size_t /*region*/, const Point& at) { ++found[at]; });
  return found.values == problem.fixed[0].where.sample(found.box()).values ? "" : text;
}

TEST(Analysis, BoundsSkipNoNodeOfARegion) { for_all(100, region_trial); }

TEST(Analysis, MatchesTheReference) { for_all(context().world.size() == 1 ? 40 : 10, analysis_trial); }

}  // namespace
}  // namespace exastep::test
