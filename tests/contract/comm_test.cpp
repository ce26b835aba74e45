#include <gtest/gtest.h>

#include "base/error.hpp"
#include "grid/box.hpp"
#include "mpi/shared_file.hpp"
#include "support/context.hpp"
#include "support/scratch.hpp"

namespace exastep::test {
namespace {

TEST(SharedFile, TakesEachRanksPartBeyondFourGigabytes) {
  const Communicator& world = context().world;
  const Scratch scratch;
  const std::string path = world.broadcast(scratch.path() / "sparse");
  constexpr Index far = Index{5} << 30;
  write_shared_file(world, path,
                    [&](const WriteAt& write) { write(far + world.rank(), std::to_string(world.rank())); });
  std::ifstream file(path);
  std::string tail;
  file.seekg(far) >> tail;
  EXPECT_EQ(tail, std::string("0123456789").substr(0, world.size()));
  world.barrier();
}

TEST(SharedFile, AFailureOnTheLastRankLeavesNoFile) {
  const Communicator& world = context().world;
  const Scratch scratch;
  const auto fill = [&](const WriteAt& write) {
    write(world.rank(), "x");
    if (world.rank() == world.size() - 1) throw RunError("full");
  };
  EXPECT_THROW(write_shared_file(world, scratch.path() / "file", fill), Error);
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST(Agreement, AllRanksHearOfTheLowestFailure) {
  const Communicator& world = context().world;
  try {
    world.agree([&] {
      if (world.rank() >= world.size() / 2) throw InputError(std::to_string(world.rank()));
    });
    FAIL() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::bad_input);
    EXPECT_EQ(error.what(), std::to_string(world.size() / 2));
  }
}

}  // namespace
}  // namespace exastep::test
