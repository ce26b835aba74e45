// The public HaloExchange, on a user's own decomposition and arrays.
#include <exastep/halo_exchange.hpp>

#include "contract/halo_array.hpp"
#include "contract/transports.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep::test {
namespace {

MPI_Comm world() { return context().world.native().handle.get(); }
Region region_of(const Box& box) { return {box.lo, box.hi}; }
Box box_of(const Region& region) { return {region.lo, region.hi}; }

/// Like a boundary of bricks, which no split along the axes gives. From three blocks on, the second is empty.
Box brick(const Box& grid, int number, int bricks) {
  if (bricks <= 2) return share(grid, 1, number, bricks);
  if (number <= 1) return number == 0 ? share(grid, 1, 0, 2) : Box{};
  return share(share(grid, 1, 1, 2), 0, number - 2, bricks - 2);
}

void expect_own_arrays_filled(const RunSettings& settings, const Site& site) {
  const HaloGrid grid{3, {31, 14, 6}, {true, false, true}, 2, {8, 12}};
  const Domain domain{grid.dims, grid.points, grid.periodic};
  std::vector<HaloBlock> blocks;
  std::vector<HaloArray> arrays;
  std::vector<void*> pointers;
  for (int slot = 0; slot < site.slots(); ++slot) {
    const Box owned = brick(domain.box(), site.group.rank() * site.slots() + slot, site.group.size() * site.slots());
    const Box stored = owned.empty() ? box_at({}) : grown(owned, grid.depth + 1, 3);
    const Index row = stored.extent(0) + 3;
    const Layout layout = Layout::strided(stored, row, row * stored.extent(1) + 5);
    Device& device = *site.devices[slot];
    const int gpu = on_gpu() ? settings.devices[site.group.same_machine().rank() * site.slots() + slot] : -1;
    blocks.push_back(
        {region_of(owned), region_of(stored), row, layout.stride[2], gpu, device.queue(Lane::main).select_stream()});
    for (int field = 0; field < 2; ++field) {
      pointers.push_back(arrays.emplace_back(device, domain, owned, layout, grid.element_bytes[field], field).memory());
    }
  }

  HaloExchange halos(world(), grid, blocks, settings.transport);
  EXPECT_EQ(halos.transport(), settings.transport);
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      for (const Region& edge : halos.edges(i / 2)) arrays[i].fill(box_of(edge), round);
    }
    halos.begin(pointers);
    for (std::size_t i = 0; i < arrays.size(); ++i) arrays[i].fill(box_of(halos.interior(i / 2)), round);
    halos.end();
    for (HaloArray& array : arrays) EXPECT_EQ(array.fault(grid.depth, round), "");
  }

  std::vector<double> nodes;
  std::vector<const double*> values;
  nodes.reserve(blocks.size());
  values.reserve(blocks.size());
  for (const HaloBlock& block : blocks) values.push_back(&nodes.emplace_back(box_of(block.owned).cells()));
  EXPECT_EQ(halos.all_reduce(values, 1), std::vector{31.0 * 14 * 6});
  EXPECT_EQ(halos.all_reduce(values, 1, HaloExchange::Operation::max)[0],
            31.0 * 6 * (site.group.size() * site.slots() == 1 ? 14 : 7));
}

TEST(Transports, ServeTheUsersOwnDecomposition) {
  ASSERT_TRUE(context().world.has_mpi()) << "start this test with a launcher";
  for_each_transport(expect_own_arrays_filled);
}

class Api : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(context().world.has_mpi()) << "start this test with a launcher"; }

  /// Every rank must hear of it, though only the last one's input is changed.
  std::string refusal(const std::function<void(HaloGrid&, HaloBlock&)>& spoil, const std::string& transport = "auto") {
    HaloGrid own_grid = grid;
    HaloBlock own_block = block;
    if (rank == ranks - 1) spoil(own_grid, own_block);
    try {
      const HaloExchange halos(world(), own_grid, {own_block}, transport);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  Index rank = context().world.rank();
  Index ranks = context().world.size();
  HaloGrid grid{2, {8, 4 * ranks, 1}, {true, false, false}, 1, {4}};
  HaloBlock block{{{0, 4 * rank, 0}, {8, 4 * rank + 4, 1}}, {{-1, 4 * rank - 1, 0}, {9, 4 * rank + 5, 1}}};
};

TEST_F(Api, RefusesBadInputOnEveryRank) {
  const auto expect = [&](const char* cause, const std::function<void(HaloGrid&, HaloBlock&)>& spoil) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, refusal(spoil));
  };
  EXPECT_EQ(refusal([](HaloGrid&, HaloBlock&) {}), "");
  expect("depth must be", [](HaloGrid& own, HaloBlock&) { own.depth = 0; });
  expect("fields", [](HaloGrid& own, HaloBlock&) { own.element_bytes.clear(); });
  expect("with its halo it needs", [](HaloGrid&, HaloBlock& own) { own.stored = own.owned; });
  expect("strides", [](HaloGrid&, HaloBlock& own) { own.row_stride = 9; });
  expect("leaves the grid", [](HaloGrid&, HaloBlock& own) { ++own.owned.hi[1]; });
  expect("of the grid's", [](HaloGrid&, HaloBlock& own) { --own.owned.hi[1]; });
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "did you mean 'nccl'", refusal([](HaloGrid&, HaloBlock&) {}, "ncll"));
  if (ranks == 1) return;
  expect("differs from that of rank 0", [](HaloGrid& own, HaloBlock&) { own.element_bytes = {8}; });
  expect("both own", [](HaloGrid&, HaloBlock& own) {
    --own.owned.lo[1];
    --own.stored.lo[1];
  });
}

TEST_F(Api, RefusesCallsOutOfOrder) {
  HaloExchange halos(world(), grid, {block});
  std::vector<float> field(60);
  EXPECT_THROW(halos.end(), std::runtime_error);
  EXPECT_THROW(halos.begin({}), std::runtime_error);
  EXPECT_THROW(halos.begin({nullptr}), std::runtime_error);
  halos.begin({field.data()});
  EXPECT_THROW(halos.begin({field.data()}), std::runtime_error);
}

TEST_F(Api, LeavesTheArraysAloneWhenItEndsUnderWay) {
  grid.periodic = {false, true, false};
  std::vector<float> field(60, 1);
  {
    HaloExchange halos(world(), grid, {block}, "mpi");
    halos.begin({field.data()});
    field.assign(60, 2);
  }
  EXPECT_EQ(field, std::vector<float>(60, 2));
}

TEST_F(Api, KeepsToItsCommunicator) {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(world(), static_cast<int>(rank / 2), 0, &pair);
  const Index size = std::min<Index>(2, ranks - rank / 2 * 2);
  const Index row = rank % 2;
  const HaloBlock own{{{0, row, 0}, {1, row + 1, 1}}, {{0, row - 1, 0}, {1, row + 2, 1}}};
  HaloExchange halos(pair, {2, {1, size, 1}, {false, true, false}, 1, {8}}, {own});
  MPI_Comm_free(&pair);
  std::vector<Index> field{-1, rank, -1};
  halos.begin({field.data()});
  halos.end();
  const Index partner = size == 1 ? rank : rank ^ 1;
  EXPECT_EQ(field, (std::vector{partner, rank, partner}));
}

}  // namespace
}  // namespace exastep::test
