#include <span>

#include "grid/halo_plan.hpp"
#include "support/property.hpp"
#include "tools/plan/links.hpp"
#include "tools/plan/tiling.hpp"

namespace exastep::test {
namespace {

TEST(Curve, IsStraightBetweenMeansAndProportionalAbove) {
  plan::Curve curve;
  for (const double seconds : {1.0, 7.0, 1.0}) curve.add(10, seconds);
  curve.add(30, 7);
  EXPECT_DOUBLE_EQ(curve.at(10), 3);
  EXPECT_DOUBLE_EQ(curve.at(20), 5);
  EXPECT_DOUBLE_EQ(curve.at(60), 14);
  EXPECT_DOUBLE_EQ(curve.at(0), 1);
}

TEST(Curve, NeverFallsBelowZeroOrRisesTowardsSmallerSizes) {
  for_all(200, [] {
    plan::Curve curve;
    for (Index count = draw(1, 5); count > 0; --count)
      curve.add(static_cast<double>(draw(1, 50)), static_cast<double>(draw(1, 50)));
    const double least = curve.least_size();
    const double below = curve.at(least * static_cast<double>(draw(0, 9)) / 10, static_cast<double>(draw(0, 60)));
    return below >= 0 && below <= curve.at(least) ? "" : fmt::format("it gives {}", below);
  });
}

TEST(Link, MessagesAtOnceShareOneLatency) {
  plan::Link link;
  link.alone.add(0, 5);
  link.alone.add(100, 15);
  EXPECT_DOUBLE_EQ(link.seconds_for({100, 50, 20}), 5 + 17);
}

/// The model counts what the solver's own plan would send.
std::string parcels_trial() {
  plan::Tiling tiling{draw_domain(draw_one_in(2) ? 3 : 2, {9, 9, 9})};
  Domain& domain = tiling.domain;
  for (int axis = 0; axis < domain.dims; ++axis) domain.points[axis] *= tiling.split[axis] = draw(1, 4);
  const Point block = tiling.block();
  const Index halo = draw(1, std::ranges::min(std::span(block).first(domain.dims)));
  const auto devices = static_cast<int>(tiling.devices());
  const Decomposition parts = decompose(domain, tiling.split, devices);
  const std::vector<plan::Messages> modelled = tiling.messages(halo, devices);
  for (int rank = 0; rank < devices; ++rank) {
    std::map<int, double> nodes_for;
    for (const Transfer& transfer : plan_halos(domain, parts, halo, {rank, 0})) {
      const int to = parts[transfer.to_part].owner.rank;
      if (to != rank) nodes_for[to] += static_cast<double>(transfer.from.cells());
    }
    std::vector<double> sent;
    sent.reserve(nodes_for.size());
    for (const auto& [peer, nodes] : nodes_for) sent.push_back(nodes);
    if (sent != modelled[rank].within) return fmt::format("rank {} sends other messages", rank);
  }
  return "";
}

TEST(Tiling, ParcelsAreThoseOfTheHaloPlan) { for_all(200, parcels_trial); }

TEST(Tiling, NeighboursOnOtherMachinesAreToldApart) {
  const auto messages = plan::Tiling{{2, {100, 80, 1}, {}}, {1, 8, 1}}.messages(2, 2);
  ASSERT_EQ(messages.size(), 2);
  for (const plan::Messages& own : messages) {
    EXPECT_EQ(own.within, std::vector{200.0});
    EXPECT_EQ(own.between, std::vector{200.0});
  }
}

TEST(Tiling, SplitsKeepWithinTheGrid) {
  EXPECT_EQ(plan::splits_of(6, {3, 6, 1}), (std::vector<Point>{{1, 6, 1}, {2, 3, 1}, {3, 2, 1}}));
  EXPECT_TRUE(plan::splits_of(7, {6, 6, 6}).empty());
}

}  // namespace
}  // namespace exastep::test
