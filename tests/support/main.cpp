// Usage: [mpirun ...] NAME_tests [BACKEND] [GoogleTest flags]
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "backend/backends.hpp"
#include "base/text.hpp"
#include "mpi/session.hpp"
#include "support/context.hpp"

namespace exastep::test {

Context& context() {
  static Context shared;
  return shared;
}

namespace {

constexpr int skipped = 77;

/// Ranks other than 0 print only their failures.
class RankPrinter final : public testing::EmptyTestEventListener {
 public:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed()) fmt::print("rank {}: {}\n", context().world.rank(), result.message());
  }
};

int run_tests(const Communicator& world, const std::string& backend) {
  if (const auto obstacle = backend == "cuda" ? cuda_obstacle() : std::nullopt) {
    fmt::print("GPU tests cannot run: {}\n", *obstacle);
    return environment("EXASTEP_REQUIRE_GPU") ? 1 : skipped;
  }
  share_cores(world);
  if (backend == "cuda" && world.same_machine().size() > count_gpus()) {
    // NCCL lets ranks share a GPU only if it takes them for different machines.
    setenv("NCCL_HOSTID", fmt::format("rank{}", world.rank()).c_str(), 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  }
  // Ranks must draw the same cases. Each back end and rank count draws its own, unless RC_PARAMS gives a seed.
  const std::size_t seed = 100 * backend.size() + world.size();
  setenv("RC_PARAMS", fmt::format("seed={}", seed).c_str(), 0);
  if (!world.is_root()) {
    testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new RankPrinter);
  }
  context() = {world, backend};
  const bool failed = RUN_ALL_TESTS() != 0;
  context() = {};
  return world.any(failed) ? 1 : 0;
}

}  // namespace
}  // namespace exastep::test

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  const exastep::MpiSession session;
  return exastep::test::run_tests(session.world(), count > 1 ? words[1] : "cpu");
}
