#include "backend/memory_pool.hpp"

#include <gtest/gtest.h>

#include "backend/backends.hpp"

namespace exastep {
namespace {

TEST(MemoryPool, ServesNearSizesAndDropsTheOldestBeyondItsLimit) {
  std::array<std::byte, 4> blocks{};
  MemoryPool pool;
  EXPECT_TRUE(pool.give(blocks.data(), 40, 100).empty());
  EXPECT_TRUE(pool.give(&blocks[1], 50, 100).empty());
  EXPECT_EQ(pool.give(&blocks[2], 101, 100).at(0).memory, &blocks[2]);
  EXPECT_EQ(pool.give(&blocks[3], 30, 100).at(0).memory, blocks.data());
  EXPECT_EQ(pool.bytes(), 80);
  EXPECT_EQ(pool.take(40, 9).memory, nullptr);
  EXPECT_EQ(pool.take(40, 10).memory, &blocks[1]);
  EXPECT_EQ(pool.take(50).memory, nullptr);
  EXPECT_EQ(pool.release().at(0).memory, &blocks[3]);
  EXPECT_EQ(pool.bytes(), 0);
}

TEST(MemoryPool, MemoryThatIsUsedAgainIsBlank) {
  constexpr Index bytes = 9'000'001;
  const std::unique_ptr<Device> device = make_device("cpu", 0);
  for (int use = 0; use < 2; ++use) {
    const Memory memory = device->allocate(bytes);
    EXPECT_EQ(std::count(memory.get(), memory.get() + bytes, std::byte{0}), bytes);
    std::fill_n(memory.get(), bytes, std::byte{1});
  }
}

}  // namespace
}  // namespace exastep
