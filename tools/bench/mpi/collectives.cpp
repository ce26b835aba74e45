#include <fmt/format.h>

#include "tools/bench/mpi/collective_trial.hpp"
#include "tools/bench/sweep.hpp"

namespace exastep::bench {
namespace {

/// Times the call alone, and then beside as much computing.
Measurement measure_overlap(const Job& job, CollectiveTrial& trial, Plan plan, Facts& row) {
  const bool check = std::exchange(plan.check, false);
  trial.overlap_with(0);
  const Measurement pure = measure(job.world, trial, plan);
  plan.check = check;
  trial.overlap_with(pure.mean);
  Measurement overall = measure(job.world, trial, plan);

  const CollectiveTrial::Parts& own = trial.parts();
  std::array parts{own.compute, own.start, own.test, own.wait};
  job.world.reduce_all(parts, Reduce::sum);
  for (double& part : parts) part /= static_cast<double>(own.calls * job.world.size());
  const auto [compute, start, test, wait] = parts;
  add_statistics(row, overall, Figure::latency(trial, "overall_us"), job.settings.osu.percentiles);
  row.insert(row.end(), {{"compute_us", 1e6 * compute},
                         {"start_us", 1e6 * start},
                         {"test_us", 1e6 * test},
                         {"wait_us", 1e6 * wait},
                         {"pure_comm_us", 1e6 * pure.mean},
                         {"min_comm_us", 1e6 * pure.fastest_rank},
                         {"max_comm_us", 1e6 * pure.slowest_rank},
                         {"overlap_percent", std::max(0.0, 100 - 100 * (overall.mean - compute) / pure.mean)}});
  return overall;
}

Facts settings_of(const OsuSettings& osu, const CollectiveCall& call) {
  Facts settings;
  if (call.flow != Flow::barrier) settings.emplace_back("buffers", buffers_text(osu));
  if (has_root(call.flow)) settings.emplace_back("root", osu.root ? Value(Index{*osu.root}) : Value("rotate"));
  if (osu.in_place) settings.emplace_back("in_place", true);
  if (osu.test_calls > 0) settings.emplace_back("test_calls", osu.test_calls);
  if (call.among_neighbours()) {
    const auto& [dims, radius, graph] = osu.neighbourhood;
    settings.emplace_back("neighbourhood",
                          graph ? "graph:" + graph->string() : fmt::format("cart:{}:{}", dims, radius));
  }
  return settings;
}

void run(Job& job, const CollectiveCall& call) {
  const OsuSettings& osu = job.settings.osu;
  const int ranks = job.world.size();
  if (osu.root >= ranks)
    throw InputError(fmt::format("-k: there is no rank {}; give one from 0 to {}", *osu.root, ranks - 1));
  if (osu.in_place && (call.among_neighbours() || call.flow == Flow::barrier || call.flow == Flow::broadcast)) {
    throw InputError(fmt::format("-l: MPI has no {} in place; leave the flag out", job.test.name));
  }
  const Topology topology =
      call.among_neighbours() ? make_topology(job.world, osu.neighbourhood) : Topology{job.world, {}, {}};
  Device* gpu = gpu_for_mpi(job, true);
  if (combines(call.flow) && job.test.shows == Shows::overlap) warn_of_host_arithmetic(job);
  const auto make_trial = [&](const Case& step) {
    std::unique_ptr<CollectiveTrial> trial;
    job.world.agree([&] { trial = std::make_unique<CollectiveTrial>(topology, call, osu, gpu, step); });
    return trial;
  };
  Sweep sweep{step_of(job, make_trial), settings_of(osu, call)};
  if (job.test.shows == Shows::overlap) {
    sweep.step = [&](const Case& step, const Plan& plan, Facts& row) {
      return measure_overlap(job, *make_trial(step), plan, row);
    };
    sweep.preamble = "# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n";
  }
  sweep.has_sizes = call.flow != Flow::barrier;
  Index shares = has_shares(call.flow) && call.flow != Flow::reduce_scatter ? ranks : 1;
  if (call.among_neighbours()) {
    const auto& [sources, destinations] = topology.neighbours;
    shares = job.world.reduced<Index>(std::max(std::ssize(sources), std::ssize(destinations)), Reduce::max);
  }
  sweep.most_bytes = osu.memory_limit / shares;
  run_sweep(job, sweep);
}

}  // namespace

void add_collective_tests(Tests& tests) {
  for (const bool overlaps : {false, true}) {
    for (const CollectiveCall& call : collective_calls()) {
      const std::string& words = overlaps ? call.overlap_title : call.title;
      tests.push_back({(overlaps ? "i" : "") + call.name, "mpi", Family::collective, Ranks::two_or_more,
                       [&call](Job& job) { run(job, call); }, words.empty() ? "" : "MPI{} " + words + " Latency",
                       overlaps ? Shows::overlap : Shows::collective_latency});
    }
  }
}

}  // namespace exastep::bench
