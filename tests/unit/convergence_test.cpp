#include "linear/jacobi/convergence.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace exastep::test {
namespace {

using Verdict = Convergence::Verdict;

/// Feeds rounds of 10 sweeps, each reported one round late as sweeps are. Returns the sweeps done.
Index sampler(Convergence& convergence, const std::function<double(double)>& residual_of) {
  constexpr int depth = 10;
  std::vector<Index> previous;
  for (Index done = depth;; done += depth) {
    std::vector<Index> newest;
    for (Index sweep = done - depth; sweep < done; ++sweep) {
      if (convergence.wants(sweep)) newest.push_back(sweep);
    }
    for (const Index sweep : std::exchange(previous, newest)) {
      convergence.observe(sweep, residual_of(static_cast<double>(sweep)));
      if (convergence.says_stop()) return done;
    }
  }
}

TEST(Convergence, StopsWithinTwoRoundsOfTheTarget) {
  std::optional<double> left_halfway;
  Convergence convergence(2, std::exp(-12.3456), std::exp(-12.3456), 1000, std::nullopt, [&](const Progress& progress) {
    if (progress.iterations < 60'000) left_halfway = progress.iterations_left;
  });
  const Index done = sampler(convergence, [](double sweep) { return 2 * std::exp(-sweep / 10'000); });
  EXPECT_EQ(convergence.verdict(), Verdict::reached);
  EXPECT_GE(done, 123'456);
  EXPECT_LE(done, 123'456 + 20);
  EXPECT_NEAR(left_halfway.value(), 63'456, 300);
  EXPECT_LE(convergence.history().values.size(), 512);
}

TEST(Convergence, ALevelResidualIsAStall) {
  Convergence convergence(1, 1e-12, 1e-12, 1000, std::nullopt, {});
  EXPECT_LT(sampler(convergence, [](double sweep) { return std::max(1e-6, std::exp(-sweep / 100)); }), 5000);
  EXPECT_EQ(convergence.verdict(), Verdict::stalled);
}

TEST(Convergence, ARisingResidualIsOnlySuspect) {
  Convergence convergence(1, 1e-12, 1e-12, 1000, std::nullopt, {});
  sampler(convergence, [](double sweep) { return 1 + sweep; });
  EXPECT_EQ(convergence.verdict(), Verdict::no_new_low);
}

}  // namespace
}  // namespace exastep::test
