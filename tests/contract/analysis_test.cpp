// A GPU examines inner nodes itself. What it finds must be what the host finds on the reference back end.
#include "analysis/statistics.hpp"
#include "analysis/system_properties.hpp"
#include "contract/random_problem.hpp"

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

TEST(Analysis, MatchesTheReference) { for_all(context().world.size() == 1 ? 40 : 10, analysis_trial); }

}  // namespace
}  // namespace exastep::test
