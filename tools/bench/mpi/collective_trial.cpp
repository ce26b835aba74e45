#include "tools/bench/mpi/collective_trial.hpp"

#include "tools/bench/mpi/datatype.hpp"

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

}  // namespace

CollectiveTrial::CollectiveTrial(const Topology& topology, const CollectiveCall& call, const OsuSettings& settings,
                                 Device* gpu, const Case& step)
    : call_(call),
      settings_(settings),
      ranks_(topology.group.size()),
      arguments_(arguments_of(topology, call, step)),
      payload_(payload_of(topology, call, arguments_, settings.root.value_or(0), step)),
      send_(gpu, payload_.send_count * step.type.bytes),
      receive_(gpu, std::max(settings.in_place ? payload_.send_count : 0, payload_.receive_count) * step.type.bytes) {
  aim_at(settings.root.value_or(0));
}

void CollectiveTrial::aim_at(int root) {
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

void CollectiveTrial::overlap_with(double compute_seconds) {
  compute_seconds_ = compute_seconds;
  parts_ = {};
}

void CollectiveTrial::overlap(Parts& parts) {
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

void CollectiveTrial::run(Index warmup, std::span<double> seconds) {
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

void CollectiveTrial::run_once() { run(1, {}); }

}  // namespace exastep::bench
