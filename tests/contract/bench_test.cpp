// Runs every benchmark briefly. Each checks its own payload, so a valid row shows that its calls and buffers agree.
#include <gtest/gtest.h>

#include <fmt/format.h>

#include "contract/transports.hpp"
#include "support/context.hpp"
#include "tools/bench/catalogue.hpp"

namespace exastep::bench {
namespace {

using test::context;
using test::on_gpu;

/// Sizes that are no power of two, on both sides of MPI's eager limit and of the pattern's period.
Settings brief() {
  Settings settings;
  settings.osu.min_bytes = 2604;
  settings.osu.max_bytes = 21000;
  settings.osu.iterations = 2;
  settings.osu.warmup = 1;
  settings.osu.window = 3;
  settings.stopping.seconds = 0;
  settings.hosts = 1;
  settings.run.backend = context().backend;
  return settings;
}

bool takes_these_ranks(const Test& test) {
  try {
    check_ranks(test, context().world.size());
    return !test.uses_threads;
  } catch (const InputError&) {
    return false;
  }
}

void expect_valid(const Test& test, const Settings& settings) {
  SCOPED_TRACE(test.name);
  Job job(context().world, test, settings);
  test.run(job);
  EXPECT_EQ(job.shortfall, std::nullopt);
  ASSERT_FALSE(job.record.runs.empty());
  for (const Run& run : job.record.runs) {
    EXPECT_GT(run.rows.size(), 0);
    for (std::size_t row = 0; row < run.rows.size(); ++row) EXPECT_EQ(run.rows.at(row, "valid"), Value(true));
  }
}

void expect_valid(Family family, const Settings& settings,
                  const std::function<bool(const std::string&)>& applies = {}) {
  for (const Test& test : catalogue()) {
    if (test.family == family && takes_these_ranks(test) && (!applies || applies(test.name)))
      expect_valid(test, settings);
  }
}

std::vector<std::string> transports_here() {
  std::vector<std::string> names;
  test::for_each_transport([&](const RunSettings& settings, const Site& site) {
    if (site.slots() == 1) names.push_back(settings.transport);
  });
  return names;
}

bool can_run(const std::string& transport) {
  const std::vector<std::string> names = transports_here();
  return std::find(names.begin(), names.end(), transport) != names.end();
}

TEST(Bench, MessagesArrive) {
  if (on_gpu() && !can_run("mpi")) GTEST_SKIP() << "this MPI is not CUDA-aware";
  Settings settings = brief();
  settings.osu.on_device = {on_gpu(), on_gpu()};
  expect_valid(Family::two_sided, settings);
  settings.osu.on_device = {false, on_gpu()};
  settings.osu.buffer_for_each_message = true;
  settings.osu.types = {mpi_types[2]};
  expect_valid(Family::two_sided, settings);
}

TEST(Bench, PutsAndGetsReachDeviceMemory) {
  if (!on_gpu() || !can_run("mpi")) GTEST_SKIP() << "needs a CUDA-aware MPI";
  Settings settings = brief();
  settings.osu.on_device = {true, true};
  expect_valid(Family::one_sided, settings,
               [](const std::string& name) { return name == "put_latency" || name == "get_bw"; });
}

TEST(Bench, OneSidedAccessesArriveWithEveryWindowAndSynchronisation) {
  if (on_gpu()) GTEST_SKIP() << "the windows are the host's";
  Settings settings = brief();
  // Just above 16 kB, Open MPI 4.1's MPI_Get_accumulate really returns a wrong tail, which the check then reports.
  settings.osu.min_bytes = 12004;
  for (const WindowKind kind : {WindowKind::create, WindowKind::allocate, WindowKind::dynamic}) {
    for (std::size_t sync = 0; sync < sync_names.size(); ++sync) {
      SCOPED_TRACE(fmt::format("{} {}", window_kind_names.at(static_cast<std::size_t>(kind)), sync_names.at(sync)));
      settings.osu.window_kind = kind;
      settings.osu.sync = static_cast<Sync>(sync);
      settings.osu.types = {mpi_types.at(1)};
      const bool is_active = settings.osu.sync == Sync::pscw || settings.osu.sync == Sync::fence;
      expect_valid(Family::one_sided, settings,
                   [&](const std::string& name) { return is_active || name != "put_bibw"; });
    }
  }
}

TEST(Bench, CollectivesGiveTheirResults) {
  if (on_gpu() && !can_run("mpi")) GTEST_SKIP() << "this MPI is not CUDA-aware";
  Settings settings = brief();
  settings.osu.min_bytes = 10404;
  settings.osu.on_device = {on_gpu(), on_gpu()};
  // Open MPI computes these on the host, wherever the buffers are.
  const auto is_supported = [](const std::string& name) {
    return !on_gpu() || (name != "reduce_scatter" && !name.starts_with("ireduce") && name != "iallreduce");
  };
  expect_valid(Family::collective, settings, is_supported);
  settings.osu.types = {mpi_types[1], mpi_types[2]};
  settings.osu.max_bytes = settings.osu.min_bytes;
  settings.osu.root = context().world.size() - 1;
  settings.osu.neighbourhood.dims = 2;
  settings.osu.test_calls = 2;
  expect_valid(Family::collective, settings, is_supported);
  settings.osu.in_place = true;
  settings.osu.root.reset();
  expect_valid(Family::collective, settings, [&](const std::string& name) {
    return is_supported(name) && !name.ends_with("barrier") && !name.ends_with("bcast") &&
           name.find("neighbor") == std::string::npos;
  });
}

TEST(Bench, HalosArriveOverEveryTransport) {
  Settings settings = brief();
  settings.run.depth = 3;
  for (const std::string& transport : transports_here()) {
    settings.run.transport = transport;
    settings.halo = {transport == "mpi" ? 3 : 2, 2, 8};
    expect_valid(Family::halo, settings);
  }
}

TEST(Bench, CopiesAndNvshmemArrive) {
  if (!on_gpu()) GTEST_SKIP() << "needs a GPU";
  Settings settings = brief();
  settings.osu.min_bytes = 35001;
  settings.osu.max_bytes = 70002;
  expect_valid(Family::copy, settings);
  if (can_run("nvshmem")) expect_valid(Family::nvshmem, settings);
}

TEST(Bench, NcclGivesItsResults) {
  if (!on_gpu() || !can_run("nccl")) GTEST_SKIP() << "needs NCCL";
  Settings settings = brief();
  NcclSettings& nccl = settings.nccl;
  nccl.min_bytes = nccl.max_bytes = 100'000;
  nccl.iterations = 1;
  nccl.warmup = 0;
  nccl.root = context().world.size() - 1;
  nccl.graph_launches = context().world.size() % 2;
  expect_valid(Family::nccl, settings);
  if (context().world.size() > 3) return;
  nccl.types.assign(number_types.begin(), number_types.end());
  nccl.operations = {Operation::sum, Operation::prod, Operation::max,
                     Operation::min, Operation::avg,  Operation::mulsum};
  nccl.graph_launches = 0;
  nccl.registered = true;
  nccl.misalignment = 1;
  expect_valid(Family::nccl, settings, [](const std::string& name) { return name == "all_reduce"; });
}

}  // namespace
}  // namespace exastep::bench
