#include "tools/profile/lesson/lesson.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace exastep::lesson {
namespace {

/// Sums on the host, with the mistakes that kernels make.
class FakeReducer final : public Reducer {
 public:
  [[nodiscard]] Gpu gpu() const override { return {"fake", "no bus", 0, 2e9}; }

  [[nodiscard]] std::vector<Step> steps() const override {
    return {{"right", "", ""},
            {"drops_the_rest", "", ""},
            {"reads_too_far", "", ""},
            {"too_new", "", "needs more"},
            {"reference", "", ""}};
  }

  void upload(std::size_t first, const std::vector<float>& values) override {
    values_.resize(first);
    values_.insert(values_.end(), values.begin(), values.end());
  }

  float sum(std::size_t step, std::size_t count) override {
    EXPECT_NE(step, 3U);
    if (step == 1) count -= count % 4;
    if (step == 2) ++count;
    return std::accumulate(values_.begin(), values_.begin() + count, 0.0F);
  }

  double seconds(std::size_t step, std::size_t count, std::int64_t repeats) override {
    return static_cast<double>(repeats * count) * (step == 0 ? 8e-9 : 4e-9);
  }

 private:
  std::vector<float> values_;
};

TEST(ReduceLesson, OnlyStepsThatAreRightOnOddLengthsAreTimed) {
  FakeReducer reducer;
  std::string table;
  const Outcome outcome = run_lesson(reducer, {.length = 8192}, [&](const std::string& line) { table += line; });
  std::vector<std::optional<bool>> verified;
  for (const StepResult& result : outcome.results) {
    verified.push_back(result.verified());
    EXPECT_EQ(result.seconds.has_value(), result.verified() == true);
    EXPECT_FALSE(result.energy.joules);
  }
  EXPECT_EQ(verified, (std::vector<std::optional<bool>>{true, false, false, std::nullopt, true}));
  EXPECT_NEAR(*outcome.peak_pct(outcome.results[0]), 25, 1e-9);
  EXPECT_NEAR(*outcome.best_of_cub_pct(), 50, 1e-9);
  EXPECT_NE(table.find("WRONG: the first 1 elements"), std::string::npos) << table;
  EXPECT_NE(table.find("skipped: it needs more"), std::string::npos) << table;
}

TEST(ReduceLesson, OnceChecksTheWholeArrayAndTimesNothing) {
  FakeReducer reducer;
  const Outcome outcome = run_lesson(reducer, {.length = 5'000'001, .once = true}, [](const std::string&) {});
  EXPECT_EQ(outcome.checked_lengths, std::vector<std::size_t>{5'000'001});
  EXPECT_EQ(outcome.results[0].verified(), true);
  EXPECT_EQ(outcome.results[1].verified(), false);
  EXPECT_FALSE(outcome.best_of_cub_pct());
}

}  // namespace
}  // namespace exastep::lesson
