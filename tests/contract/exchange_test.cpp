// Every transport fills every halo node with the value that follows from its global position.
#include "transport/exchange.hpp"

#include "backend/backends.hpp"
#include "support/property.hpp"

namespace exastep::test {
namespace {

/// Beyond a wall, and before the exchange in a halo, every byte is 0.
std::byte byte_of(const Domain& domain, Point at, int byte, int round) {
  for (int axis = 0; axis < domain.dims; ++axis) {
    if (domain.periodic[axis]) at[axis] -= round_down(at[axis], domain.points[axis]);
  }
  if (!domain.box().contains(at)) return {};
  return static_cast<std::byte>(1 + (at[0] * 7 + at[1] * 59 + at[2] * 101 + Index{byte} * 31 + round) % 251);
}

struct TestArray {
  std::unique_ptr<Device> device;
  Layout layout;
  Memory memory;
  Memory host;
};

std::string exchange_trial(const std::string& transport) {
  const Communicator& world = context().world;
  const int dims = static_cast<int>(draw(2, 3));
  ExchangeSetup setup{world, draw_domain(dims, {13, 13, 7}), {}, {}, draw(1, 8), 1 << draw(0, 4)};
  const Domain& domain = setup.domain;
  const Point split =
      draw_one_in(2) ? choose_split(domain, world.size()) : Point{draw(1, 4), draw(1, 2), draw(1, dims - 1)};
  setup.parts = decompose(domain, split, world.size());
  const int bytes = setup.element_bytes;

  std::vector<TestArray> arrays;
  std::vector<std::byte*> pointers;
  for (std::size_t part = 0; part < setup.parts.size(); ++part) {
    if (setup.parts[part].rank != world.rank()) continue;
    TestArray& array = arrays.emplace_back();
    array.device = make_device(context().backend, world.rank());
    array.layout = Layout::padded(domain.reach(setup.parts[part].box, setup.depth, 1), setup.parts[part].box.lo[0]);
    array.memory = array.device->allocate(array.layout.size * bytes);
    array.host = array.device->allocate_staging(array.layout.size * bytes);
    setup.local.push_back({part, array.device.get(), array.layout});
    pointers.push_back(array.memory.get());
  }
  const auto visit = [&](const TestArray& array, const Box& box, const auto& action) {
    for_each_node(box, [&](const Point& at) {
      for (int byte = 0; byte < bytes; ++byte)
        action(at, byte, array.host.get()[array.layout.index(at) * bytes + byte]);
    });
  };
  const auto copy = [&](const TestArray& array, const Memory& to, const Memory& from, const Box& box) {
    const BoxCopy whole = BoxCopy::between(array.layout, box.lo, array.layout, box);
    array.device->copy(to.get(), from.get(), {&whole, 1}, bytes);
  };

  const std::unique_ptr<Exchange> exchange = make_exchange(transport, setup);
  std::string fault;
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Box& owned = setup.parts[setup.local[i].part].box;
      visit(arrays[i], owned,
            [&](const Point& at, int byte, std::byte& value) { value = byte_of(domain, at, byte, round); });
      copy(arrays[i], arrays[i].memory, arrays[i].host, owned);
    }
    exchange->begin(pointers);
    exchange->end(pointers);
    for (const TestArray& array : arrays) {
      copy(array, array.host, array.memory, array.layout.box);
      array.device->wait();
      visit(array, array.layout.box, [&](const Point& at, int byte, std::byte value) {
        if (value != byte_of(domain, at, byte, round))
          fault = fmt::format("node {} {} {} is wrong", at[0], at[1], at[2]);
      });
    }
  }
  return fault;
}

TEST(Exchange, FillsHalosOfAnyDepthSplitAndElement) {
  for (const std::string& transport : transport_names()) {
    if (transport == "mpi" && context().backend == "cuda") continue;
    SCOPED_TRACE(transport);
    for_all(context().backend == "cuda" ? 30 : 100, [&] { return exchange_trial(transport); });
  }
}

}  // namespace
}  // namespace exastep::test
