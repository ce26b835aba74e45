#include "base/error.hpp"
#include "support/property.hpp"
#include "tools/tune/search/strategy.hpp"
#include "tools/tune/spec.hpp"

namespace exastep::test {
namespace {

using tune::Config;
using tune::Evaluations;

tune::Space space_of(const std::string& toml) {
  const tune::Spec spec = tune::parse_spec(toml, "spec.toml");
  return {spec.parameters, spec.restrictions, {"spec.toml"}};
}

struct Formula final : tune::Evaluator {
  explicit Formula(std::function<tune::Result(const Config&)> result_of, std::size_t ahead = 0)
      : result_of(std::move(result_of)), ahead(ahead) {}
  [[nodiscard]] std::size_t lookahead() const override { return ahead; }
  tune::Result evaluate(std::span<const Config> next) override { return result_of(next.front()); }

  std::function<tune::Result(const Config&)> result_of;
  std::size_t ahead;
};

Evaluations search(const tune::Space& space, const tune::Goal& goal, const std::string& strategy, Index budget,
                   Formula formula, Index seed = 0) {
  Evaluations done;
  run_search({space, goal, {}, strategy, budget, {}, static_cast<std::uint64_t>(seed), {}}, formula, done);
  return done;
}

std::vector<Config> path_of(const Evaluations& done) {
  std::vector<Config> path;
  for (const auto& [config, result] : done) path.push_back(config);
  return path;
}

tune::Goal least(const char* figure) { return {{{figure}}, {}, {}}; }

/// A bowl whose bottom is at (11, 3, 6, 1, 1), beside a region that fails.
double bowl(const Config& at) {
  return 1 + std::abs(at[0] - 11) / 4.0 + std::abs(at[1] - 3) / 2.0 + std::abs(at[2] - 6) / 3.0 +
         (at[3] == at[4] && at[3] == 1 ? 0 : 1);
}

tune::Result bowl_result(const Config& at, double scale, double shift) {
  return at[0] > 13 ? tune::Result{tune::Verdict::compile}
                    : tune::Result{.figures = {{"cost", scale * bowl(at) + shift}}};
}

constexpr const char* bowl_space =
    "parameters = { a = 'range(16)', b = 'range(12)', c = 'range(10)', d = ['x', 'y', 'z'], e = [0, 1] }";

TEST(Space, ListsExactlyWhatTheRestrictionsAllow) {
  for_all(60, [] {
    const Index divisor = draw(1, 5);
    const Index limit = draw(0, 30);
    const tune::Space space =
        space_of(fmt::format("restrictions = ['a % b == 0 or a < {}', 'b != 0', 'c * d <= {}']\nparameters = {{ a = "
                             "'range(7)', c = 'range(5)', "
                             "free = [0, 1], b = 'range(4)', d = 'range(6)' }}",
                             divisor, limit));
    Index valid = 0;
    for (int code = 0; code < 7 * 5 * 2 * 4 * 6; ++code) {
      const Config at{code % 7, code / 7 % 5, code / 35 % 2, code / 70 % 4, code / 280};
      const bool allowed = at[3] != 0 && (at[0] % at[3] == 0 || at[0] < divisor) && Index{at[1]} * at[4] <= limit;
      const auto index = space.index_of(at);
      if (allowed != index.has_value() || (index && space.at(*index) != at)) return space.text_of(at);
      valid += allowed ? 1 : 0;
    }
    return std::string(valid == space.size() ? "" : "the size differs");
  });
}

TEST(Space, CountsUntiedParametersWithoutListingThem) {
  std::string toml = "[parameters]\n";
  for (int i = 0; i < 18; ++i) toml += fmt::format("p{} = 'range(10)'\n", i);
  EXPECT_EQ(space_of(toml).size(), 1'000'000'000'000'000'000);
  EXPECT_THROW(space_of(toml + "more = 'range(10)'"), InputError);
  EXPECT_THROW(space_of(toml + "restrictions = 'p0+p1+p2+p3+p4+p5+p6+p7+p8+p9 < 3'"), InputError);
}

TEST(Search, EveryStrategyVisitsValidConfigurationsOnceAndEnds) {
  for (const char* toml : {"parameters = { x = [1, 2, 4], y = [1, 2, 4] }\nrestrictions = 'x * y == 4'",
                           "parameters = { x = [1, 2] }", "parameters = { x = 1 }",
                           "parameters = { x = 'range(9)', y = 'range(9)' }\nrestrictions = '(x + y) % 3 == 0'"}) {
    const tune::Space space = space_of(toml);
    for (const std::string& strategy : tune::strategy_names()) {
      for (const tune::Verdict verdict : {tune::Verdict::correct, tune::Verdict::runtime}) {
        std::set<Index> visited;
        const Evaluations done = search(space, least("cost"), strategy, 100,
                                        Formula(
                                            [&](const Config&) {
                                              return tune::Result{verdict, "", {{"cost", 1}}};
                                            },
                                            3));
        for (const auto& [config, result] : done) visited.insert(space.index_of(config).value());
        EXPECT_EQ(std::ssize(visited), space.size());
        EXPECT_EQ(std::ssize(done), space.size());
      }
    }
  }
}

TEST(Search, TheModelsPathDependsOnlyOnTheSeedAndTheOrderOfResults) {
  const tune::Space space = space_of(bowl_space);
  const auto path = [&](const tune::Goal& goal, double scale, double shift, std::size_t ahead, Index seed = 0) {
    return path_of(search(space, goal, "model", 30,
                          Formula([=](const Config& at) { return bowl_result(at, scale, shift); }, ahead), seed));
  };
  const auto plain = path(least("cost"), 1, 0, 0);
  EXPECT_EQ(plain, path(least("cost"), 4, 0, 7));
  EXPECT_EQ(plain, path({{{"cost", true}}, {}, {}}, -1, 0, 0));
  EXPECT_NE(plain, path(least("cost"), 1, 0, 0, 1));
  const auto rounded = [&](double shift) {
    return path_of(search(space, least("cost"), "model", 30, Formula([=](const Config& at) {
                            return tune::Result{.figures = {{"cost", std::round(12 * bowl(at)) + shift}}};
                          })));
  };
  EXPECT_EQ(rounded(0), rounded(-1000));
}

TEST(Search, TheModelBeatsChance) {
  const tune::Space space = space_of(bowl_space);
  std::map<std::string, double> costs;
  for (const char* strategy : {"model", "random"}) {
    for (Index seed = 0; seed < 5; ++seed) {
      const Evaluations done = search(space, least("cost"), strategy, 70,
                                      Formula([](const Config& at) { return bowl_result(at, 1, 0); }), seed);
      costs[strategy] += bowl(done[ranked(done, least("cost"), {"cost"}).front()].config) / 5;
    }
  }
  EXPECT_LT(costs["model"], 1.3);
  EXPECT_GT(costs["random"], 1.6);
}

TEST(Goal, TheFrontIsWhatNothingBeatsWithinTheLimits) {
  for_all(100, [] {
    const tune::Goal goal{{{tune::time_ms}, {"rate", true}}, draw(0, 4) / 2.0, static_cast<double>(draw(0, 3))};
    Evaluations all(draw(0, 25));
    double fastest = HUGE_VAL;
    for (auto& [config, result] : all) {
      result = {draw_one_in(6) ? tune::Verdict::correctness : tune::Verdict::correct,
                "",
                {{tune::time_ms, draw(1, 6)}, {"rate", draw(-3, 3)}, {tune::error, draw(0, 4)}}};
      if (result.verdict == tune::Verdict::correct && result.figure(tune::error) <= goal.max_error)
        fastest = std::min(fastest, result.figures[tune::time_ms]);
    }
    const auto is_admitted = [&](const tune::Result& result) {
      return result.verdict == tune::Verdict::correct && result.figure(tune::error) <= goal.max_error &&
             result.figure(tune::time_ms) <= fastest * (1 + *goal.max_slowdown);
    };
    std::set<std::size_t> wanted;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto beats = [&](const tune::Evaluation& other) {
        const double sooner = *all[i].result.figure(tune::time_ms) - *other.result.figure(tune::time_ms);
        const double more = *other.result.figure("rate") - *all[i].result.figure("rate");
        return is_admitted(other.result) && sooner >= 0 && more >= 0 && sooner + more > 0;
      };
      if (is_admitted(all[i].result) && std::none_of(all.begin(), all.end(), beats)) wanted.insert(i);
    }
    const std::vector<std::size_t> front = pareto_front(all, goal, goal.objectives);
    return std::set(front.begin(), front.end()) == wanted ? "" : "the front differs";
  });
}

TEST(Arrays, RoundToEachTypeAndCompareExactly) {
  const auto array_of = [](double value, const char* type) {
    return tune::make_array({.low = value}, 3, *tune::element_type(type), *tune::element_type(type));
  };
  EXPECT_EQ(array_of(-1.0 / 3, "f16").at(2), -0.333251953125);
  EXPECT_EQ(array_of(-1.0 / 3, "bf16").at(2), -0.333984375);
  EXPECT_EQ(array_of(300, "u8").at(0), 255);
  EXPECT_EQ(difference_of(array_of(1.5, "f32"), array_of(2, "f64")).scaled_max, 0.25);
  EXPECT_EQ(difference_of(array_of(std::nan(""), "f32"), array_of(2, "f64")).scaled_max, HUGE_VAL);
  tune::Array off_by_one = array_of(0x1p60, "i64");
  off_by_one.bytes[8] = std::byte{1};
  EXPECT_EQ(difference_of(off_by_one, array_of(0x1p60, "i64")).worst_at, 1);
}

}  // namespace
}  // namespace exastep::test
