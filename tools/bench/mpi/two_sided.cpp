// Who talks to whom in the tests of sends and receives.
#include <fmt/format.h>

#include <map>

#include "mpi/mpi_call.hpp"
#include "tools/bench/mpi/messages.hpp"
#include "tools/bench/placement.hpp"
#include "tools/bench/sweep.hpp"

namespace exastep::bench {
namespace {

using Kind = Messages::Kind;

enum class Pairing { two, pairs, fan_in, fan_out };

/// The first ranks send, each to the one `pairs` further on.
void pair_off(Job& job, Messages& messages, Sweep& sweep, bool is_multiple) {
  const int ranks = job.world.size();
  const int rank = job.world.rank();
  const int pairs = job.settings.osu.pairs.value_or(ranks / 2);
  if (2 * pairs > ranks)
    throw InputError(fmt::format("-p {}: {} ranks make at most {} pairs; give fewer", pairs, ranks, ranks / 2));
  messages.is_sender = rank < pairs;
  if (rank < 2 * pairs) messages.peers = {messages.is_sender ? rank + pairs : rank - pairs};
  warn_of_local_pairs(job, pairs);
  if (!is_multiple) return;
  sweep.settings.emplace_back("pairs", pairs);
  const OsuSettings& osu = job.settings.osu;
  if (messages.kind == Kind::ping_pong) return;
  sweep.preamble = fmt::format("# [ pairs: {} ] [ window size: {} ]\n", pairs,
                               osu.vary_window ? "varied" : std::to_string(osu.window));
  if (osu.vary_window) sweep.preamble += "\n# Uni-directional Bandwidth (MB/sec)\n";
}

/// The ranks of rank 0's host are hubs, and every other host's ranks take them in turn. On one host, rank 0 is the hub.
void fan(Job& job, Messages& messages, bool hubs_send) {
  const std::vector<std::string>& hosts = job.hosts;
  std::vector<int> hubs;
  for (int rank = 0; rank < job.world.size(); ++rank) {
    if (hosts[rank] == hosts[0]) hubs.push_back(rank);
  }
  if (hubs.size() == hosts.size()) {
    hubs = {0};
    warn_of_local_pairs(job, 1);
  }
  const int own = job.world.rank();
  messages.is_sender = std::binary_search(hubs.begin(), hubs.end(), own) == hubs_send;
  std::map<std::string, std::size_t> seen;
  for (int rank = 0; rank < job.world.size(); ++rank) {
    if (std::binary_search(hubs.begin(), hubs.end(), rank)) continue;
    const int hub = hubs[seen[hosts[rank]]++ % hubs.size()];
    if (own == rank || own == hub) messages.peers.push_back(own == hub ? rank : hub);
  }
}

void use_threads(Job& job, Messages& messages, Sweep& sweep) {
  int level = 0;
  MPI_Query_thread(&level);
  if (job.world.any(level != MPI_THREAD_MULTIPLE)) {
    throw RunError(fmt::format("{} needs MPI_THREAD_MULTIPLE, which this MPI does not give; use one built with it",
                               job.test.name));
  }
  const auto [senders, receivers] = job.settings.osu.threads;
  messages.own_threads = messages.is_sender ? senders : receivers;
  messages.peer_threads = messages.is_sender ? receivers : senders;
  sweep.settings.insert(sweep.settings.end(), {{"sender_threads", senders}, {"receiver_threads", receivers}});
  sweep.preamble =
      fmt::format("# Number of Sender threads: {}\n# Number of Receiver threads: {}\n", senders, receivers);
  warn_of_crowded_threads(job, messages.own_threads);
}

void run(Job& job, Kind kind, Pairing pairing, bool persistent) {
  const OsuSettings& osu = job.settings.osu;
  Messages messages{kind, false, {}, nullptr, persistent, osu.buffer_for_each_message};
  Sweep sweep{step_of(job, [&](const Case& step) { return make_messages_trial(job.world, messages, step); }),
              {{"buffers", buffers_text(osu)}}};
  if (pairing == Pairing::fan_in || pairing == Pairing::fan_out)
    fan(job, messages, pairing == Pairing::fan_out);
  else
    pair_off(job, messages, sweep, pairing == Pairing::pairs);
  if (job.test.uses_threads) use_threads(job, messages, sweep);
  if (osu.buffer_for_each_message) sweep.settings.emplace_back("buffer_for_each_message", true);
  messages.gpu = gpu_for_mpi(job, messages.is_sender);
  if (!job.gpus.empty()) {
    sweep.preamble.insert(0, fmt::format("# Send Buffer on {} and Receive Buffer on {}\n", place_name(osu.on_device[0]),
                                         place_name(osu.on_device[1])));
  }
  run_sweep(job, sweep);
}

}  // namespace

void add_two_sided_tests(Tests& tests) {
  const auto add = [&](const std::string& name, const std::string& title, Kind kind, Pairing pairing = Pairing::two) {
    const Shows streams = pairing == Pairing::pairs ? Shows::message_rate : Shows::bandwidth;
    tests.push_back({name, "mpi", Family::two_sided, pairing == Pairing::two ? Ranks::two : Ranks::two_or_more,
                     [=](Job& job) { run(job, kind, pairing, name.ends_with("_persistent")); }, title,
                     kind == Kind::ping_pong ? Shows::latency : streams, name.ends_with("_mt")});
  };
  add("latency", "MPI{} Latency", Kind::ping_pong);
  add("bw", "MPI{} Bandwidth", Kind::stream);
  add("bibw", "MPI{} Bi-Directional Bandwidth", Kind::both_ways);
  add("latency_persistent", "MPI{} Latency Persistent", Kind::ping_pong);
  add("bw_persistent", "MPI{} Bandwidth Persistent", Kind::stream);
  add("bibw_persistent", "MPI{} Bi-Directional Bandwidth Persistent", Kind::both_ways);
  add("latency_mt", "MPI{} Multi-threaded Latency", Kind::ping_pong);
  add("bw_mt", "", Kind::stream);
  add("bibw_mt", "", Kind::both_ways);
  add("multi_lat", "MPI Multi Latency", Kind::ping_pong, Pairing::pairs);
  add("mbw_mr", "MPI Multiple Bandwidth / Message Rate", Kind::stream, Pairing::pairs);
  add("bw_fan_in", "", Kind::stream, Pairing::fan_in);
  add("bw_fan_out", "", Kind::stream, Pairing::fan_out);
}

}  // namespace exastep::bench
