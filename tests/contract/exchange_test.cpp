// Every transport fills every halo node with the value that follows from its global position.
#include "transport/exchange.hpp"

#include "contract/halo_array.hpp"
#include "contract/transports.hpp"

namespace exastep::test {
namespace {

std::string exchange_fault(Transport& transport, const HaloSpec& spec, bool through_self) {
  const Site& site = transport.site();
  std::vector<Layout> layouts;
  std::vector<std::pair<Box, HaloArray>> arrays;
  std::vector<std::byte*> pointers;
  for (const auto& [owned, owner] : spec.parts) {
    if (owner.rank != site.group.rank()) continue;
    layouts.push_back(Layout::padded(spec.domain.reach(owned, spec.depth, 1), owned.lo[0]));
    for (int field = 0; field < std::ssize(spec.element_bytes); ++field) {
      Device& device = *site.devices[owner.slot];
      arrays.emplace_back(owned,
                          HaloArray(device, spec.domain, owned, layouts.back(), spec.element_bytes[field], field));
      pointers.push_back(arrays.back().second.memory());
    }
  }
  Exchange exchange(transport, spec, layouts, through_self);
  std::string fault;
  // Three rounds use one turn's buffers again.
  for (int round = 0; round < 3; ++round) {
    for (auto& [owned, array] : arrays) array.fill(owned, round);
    exchange.begin(pointers);
    exchange.end(pointers);
    for (auto& [owned, array] : arrays) fault += array.fault(spec.depth, round);
  }
  return fault;
}

std::string random_fault(Transport& transport) {
  const Site& site = transport.site();
  const int dims = static_cast<int>(draw(2, 3));
  HaloSpec spec{draw_domain(dims, {13, 13, 7}), {}, draw(1, 8), {}};
  for (Index fields = draw(1, 3); fields > 0; --fields) {
    spec.element_bytes.push_back(static_cast<int>(draw_one_in(3) ? draw(1, 24) : 1 << draw(0, 4)));
  }
  const Point split = draw_one_in(2) ? choose_split(spec.domain, Index{site.group.size()} * site.slots())
                                     : Point{draw(1, 4), draw(1, 2), draw(1, dims - 1)};
  spec.parts = decompose(spec.domain, split, site.group.size(), site.slots());
  return exchange_fault(transport, spec, !draw_one_in(3));
}

void expect_awkward_halos_filled(Transport& transport) {
  const Site& site = transport.site();
  const Index devices = Index{site.group.size()} * site.slots();
  const auto fault = [&](const Domain& domain, const Point& split, Index depth) {
    return exchange_fault(transport, {domain, decompose(domain, split, site.group.size(), site.slots()), depth, {4}},
                          true);
  };
  const Domain torus{2, {9, 8, 1}, {true, true, false}};
  EXPECT_EQ(fault(torus, {1, devices, 1}, 1), "") << "one rank on a periodic axis";
  EXPECT_EQ(fault(torus, {2, 1, 1}, 2), "") << "two on one, so that both neighbours are one peer";
  EXPECT_EQ(fault(torus, {1, devices, 1}, 11), "") << "halos deeper than a share, and than the grid";
  EXPECT_EQ(fault({2, {12, 6, 1}}, {4, 2, 1}, 3), "") << "corners between walls";
  EXPECT_EQ(fault({2, {20011, 16, 1}, {false, true, false}}, {1, devices, 1}, 4), "") << "parcels of many pieces";
}

void expect_reductions_right(Transport& transport) {
  const Site& site = transport.site();
  const double devices = site.group.size() * site.slots();
  for (const auto& [how, first, second] :
       {std::tuple(Reduce::sum, devices * (devices + 1) / 2, -devices * (devices + 1) / 2),
        std::tuple(Reduce::min, 1.0, -devices), std::tuple(Reduce::max, devices, -1.0)}) {
    const std::unique_ptr<Reduction> reduction = transport.make_reduction(2, how);
    for (int slot = 0; slot < site.slots(); ++slot) {
      reduction->terms(slot)[0] = site.group.rank() * site.slots() + slot + 1;
      reduction->terms(slot)[1] = -reduction->terms(slot)[0];
    }
    reduction->begin();
    EXPECT_EQ(reduction->end(), (std::vector{first, second}));
    reduction->begin();
    EXPECT_EQ(reduction->end(), (std::vector{0.0, 0.0}));
  }
}

TEST(Transports, FillHalosOfAnyDepthSplitAndElementAndReduce) {
  for_each_transport([](const RunSettings& settings, const Site& site) {
    const std::unique_ptr<Transport> transport = open_transport(settings.transport, site);
    expect_awkward_halos_filled(*transport);
    for_all(on_gpu() ? 8 : 30, [&] { return random_fault(*transport); });
    expect_reductions_right(*transport);
  });
}

}  // namespace
}  // namespace exastep::test
