#include "solve/convergence.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace exastep::test {
namespace {

using Verdict = Convergence::Verdict;

/// Feeds rounds of 10 sweeps, each reported one round late as the engine does. Returns the sweeps done.
Index feed(Convergence& convergence, const std::function<double(double)>& residual_of) {
  constexpr int depth = 10;
  std::optional<Index> pending;
  for (Index done = 0;; done += depth) {
    const bool measured = convergence.wants(done, depth);
    if (pending) {
      std::vector<double> norms(depth);
      for (int i = 0; i < depth; ++i) norms[i] = residual_of(static_cast<double>(*pending + i));
      if (!convergence.observe(*pending, norms)) return done + depth;
    }
    pending = measured ? std::optional(done) : std::nullopt;
  }
}

TEST(Convergence, StopsWithinTwoRoundsOfTheTarget) {
  std::optional<double> left_halfway;
  Convergence convergence(2, std::exp(-12.3456), 1000, std::nullopt, [&](const Progress& progress) {
    if (progress.iterations < 60'000) left_halfway = progress.iterations_left;
  });
  const Index done = feed(convergence, [](double sweep) { return 2 * std::exp(-sweep / 10'000); });
  EXPECT_EQ(convergence.verdict(), Verdict::reached);
  EXPECT_GE(done, 123'456);
  EXPECT_LE(done, 123'456 + 20);
  EXPECT_NEAR(left_halfway.value(), 63'456, 300);
  EXPECT_LE(convergence.history().values.size(), 512);
}

TEST(Convergence, ALevelResidualIsAStall) {
  Convergence convergence(1, 1e-12, 1000, std::nullopt, {});
  EXPECT_LT(feed(convergence, [](double sweep) { return std::max(1e-6, std::exp(-sweep / 100)); }), 5000);
  EXPECT_EQ(convergence.verdict(), Verdict::stalled);
}

TEST(Convergence, ARisingResidualIsOnlySuspect) {
  Convergence convergence(1, 1e-12, 1000, std::nullopt, {});
  feed(convergence, [](double sweep) { return 1 + sweep; });
  EXPECT_EQ(convergence.verdict(), Verdict::no_new_low);
}

}  // namespace
}  // namespace exastep::test
