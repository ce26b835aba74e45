#include <fmt/format.h>

#include "tools/bench/catalogue.hpp"
#include "tools/bench/mpi/collective_calls.hpp"
#include "tools/bench/mpi/datatype.hpp"
#include "tools/bench/mpi/neighbours.hpp"
#include "tools/bench/sweep.hpp"

namespace exastep::bench {
namespace {

void check(int code) {
  if (code != MPI_SUCCESS) check_mpi(code, "a collective call");
}

/// OSU's size is one rank's share, but for reduce_scatter it is the whole, which the first ranks get a little more of.
Arguments arguments_of(const Topology& topology, const CollectiveCall& call, const Case& step) {
  const int ranks = topology.group.size();
  const Neighbours& near = topology.neighbours;
  const Index entries =
      call.among_neighbours() ? std::max<Index>({std::ssize(near.sources), std::ssize(near.destinations), 1}) : ranks;
  const Index share = call.flow == Flow::reduce_scatter ? step.count() / ranks : step.count();
  const Index larger = call.name == "reduce_scatter" ? step.count() % ranks : 0;
  Arguments arguments;
  arguments.count = mpi_count(share);
  arguments.type = datatype_of(step.type);
  arguments.comm = topology.group.native().handle.get();
  // Only the calls that end in v or w are given the starts, and a 32-bit one must hold them.
  for (Index entry = 0, start = 0; entry < entries && has_shares(call.flow); start += arguments.counts[entry++]) {
    arguments.counts.push_back(mpi_count(share + (entry < larger ? 1 : 0)));
    arguments.addresses.push_back(start * step.type.bytes);
    arguments.types.push_back(arguments.type);
    if (call.name.ends_with('v')) arguments.starts.push_back(mpi_count(start));
    if (call.name == "alltoallw") arguments.byte_starts.push_back(mpi_count(start * step.type.bytes));
  }
  return arguments;
}

Payload payload_of(const Topology& topology, const CollectiveCall& call, const Arguments& arguments, int root,
                   const Case& step) {
  const int rank = topology.group.rank();
  const Index count = arguments.count;
  Payload payload = Payload::of(call.flow, {step.type, Operation::sum, topology.group.size()}, rank, root, count);
  if (call.name == "reduce_scatter") {
    payload.send_count = step.count();
    payload.receive_count = arguments.counts[rank];
    payload.expected = {{0, arguments.counts[rank], std::nullopt, arguments.addresses[rank] / step.type.bytes}};
  }
  if (call.among_neighbours()) {
    const auto& [sources, destinations] = topology.neighbours;
    const bool is_personal = call.flow == Flow::all_to_all;
    payload.send_count = is_personal ? count * std::ssize(destinations) : count;
    payload.receive_count = count * std::ssize(sources);
    payload.expected.clear();
    for (Index i = 0; i < std::ssize(sources); ++i) {
      payload.expected.push_back({i * count, count, sources[i], is_personal ? topology.places[i] * count : 0});
    }
  }
  return payload;
}

/// Each call is timed alone, with an untimed barrier after it.
class CollectiveTrial final : public Trial {
 public:
  /// Seconds spent in each part of the timed non-blocking calls, on this rank.
  struct Parts {
    double start = 0;
    double compute = 0;
    double test = 0;
    double wait = 0;
    Index calls = 0;
  };

  /// Only neighbourhood collectives look at the topology's edges.
  CollectiveTrial(const Topology& topology, const CollectiveCall& call, const OsuSettings& settings, Device* gpu,
                  const Case& step)
      : call_(call),
        settings_(settings),
        ranks_(topology.group.size()),
        arguments_(arguments_of(topology, call, step)),
        payload_(payload_of(topology, call, arguments_, settings.root.value_or(0), step)),
        send_(gpu, payload_.send_count * step.type.bytes),
        receive_(gpu, std::max(settings.in_place ? payload_.send_count : 0, payload_.receive_count) * step.type.bytes) {
    aim_at(settings.root.value_or(0));
  }

  /// From now on the call is non-blocking, and the rank computes for this long before it waits.
  void overlap_with(double compute_seconds) {
    compute_seconds_ = compute_seconds;
    parts_ = {};
  }

  [[nodiscard]] const Parts& parts() const { return parts_; }

  void prime() override { payload_.prime(source(), send_offset_, receive_, receive_offset_); }
  void run(Index warmup, std::span<double> seconds) override {
    Parts untimed;
    const auto step = [&](Index i) {
      if (compute_seconds_)
        overlap(i < 0 ? untimed : parts_);
      else
        check(call_.call(arguments_, nullptr));
    };
    time_each(warmup, seconds, true, step, [&](Index) {
      if (call_.flow != Flow::barrier || compute_seconds_) check(MPI_Barrier(arguments_.comm));
      if (!settings_.root) aim_at((arguments_.root + 1) % ranks_);
    });
    aim_at(settings_.root.value_or(0));
  }

  void run_once() override { run(1, {}); }
  Index count_wrong() override { return payload_.count_wrong(receive_, receive_offset_); }

 private:
  [[nodiscard]] const Buffer& source() const { return sends_from_receive_ ? receive_ : send_; }

  void aim_at(int root) {
    const Flow flow = call_.flow;
    const bool in_place = settings_.in_place && (!has_root(flow) || payload_.rank == root);
    const Index own_share = Index{payload_.rank} * arguments_.count * payload_.how.type.bytes;
    sends_from_receive_ = in_place || flow == Flow::broadcast;
    send_offset_ = in_place && (flow == Flow::gather || flow == Flow::all_gather) ? own_share : 0;
    receive_offset_ = in_place && flow == Flow::scatter ? own_share : 0;
    arguments_.root = root;
    arguments_.send = in_place && flow != Flow::scatter ? MPI_IN_PLACE : source().at(0);
    arguments_.receive = in_place && flow == Flow::scatter ? MPI_IN_PLACE : receive_.at(0);
  }

  void overlap(Parts& parts) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (compute_seconds_ == 0.0) {
      check(call_.call(arguments_, &request));
      check(MPI_Wait(&request, MPI_STATUS_IGNORE));
      return;
    }
    double mark = seconds_now();
    const auto lap = [&](double& part) {
      const double now = seconds_now();
      part += now - std::exchange(mark, now);
    };
    check(call_.call(arguments_, &request));
    lap(parts.start);
    const Index stretches = std::max<Index>(settings_.test_calls, 1);
    for (Index stretch = 0; stretch < stretches; ++stretch) {
      const double until = mark + *compute_seconds_ / static_cast<double>(stretches);
      for (double now = mark; now < until;) now = seconds_now();
      lap(parts.compute);
      if (settings_.test_calls == 0) break;
      int done = 0;
      check(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      lap(parts.test);
    }
    check(MPI_Wait(&request, MPI_STATUS_IGNORE));
    lap(parts.wait);
    ++parts.calls;
  }

  const CollectiveCall& call_;
  const OsuSettings& settings_;
  int ranks_;
  Arguments arguments_;
  Payload payload_;
  Buffer send_;
  Buffer receive_;
  bool sends_from_receive_ = false;
  Index send_offset_ = 0;     ///< In bytes, and 0 unless in place.
  Index receive_offset_ = 0;  ///< In bytes, and 0 unless in place.
  std::optional<double> compute_seconds_;
  Parts parts_;
};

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
