#include <fmt/format.h>

#include "base/text.hpp"
#include "tools/bench/fleet/link_matrix.hpp"
#include "tools/bench/mpi/messages.hpp"
#include "tools/bench/sweep.hpp"
#include "tools/bench/tables/osu_table.hpp"
#include "tools/bench/timing/statistics.hpp"

namespace exastep::bench {
namespace {

constexpr Index latency_bytes = 8;
constexpr std::size_t most_named = 32;

Index message_bytes(const Job& job) { return job.settings.osu.max_bytes.value_or(Index{1} << 20); }

/// Figures are medians, since one hiccup must not condemn a link.
void probe(const Job& job, Device* gpu, const Communicator& two, Pair& pair) {
  pair.valid = true;
  const auto median = [&](Messages::Kind kind, int sender, const Case& step, const Plan& plan) {
    const auto trial = make_messages_trial(two, {kind, two.rank() == sender, {1 - two.rank()}, gpu}, step);
    const Measurement measured = measure(two, *trial, plan);
    pair.valid = pair.valid && measured.wrong.value_or(0) == 0;
    return (kind == Messages::Kind::stream ? Figure::bandwidth(*trial) : Figure::latency(*trial))
        .of(median_of(measured.samples));
  };
  // There are as many rounds as ranks, so each is short.
  const auto brief = [&](Index warmup, Index timings) {
    Plan plan = job.plan(warmup, timings);
    plan.stopping.reset();
    return plan;
  };
  pair.latency_us = median(Messages::Kind::ping_pong, 0, {latency_bytes}, brief(20, 200));
  const Case stream{message_bytes(job), int8_type, job.settings.osu.window};
  const double forth = median(Messages::Kind::stream, 0, stream, brief(2, 10));
  pair.bandwidth_mb_s = std::min(forth, median(Messages::Kind::stream, 1, stream, brief(2, 10)));
}

std::string text_of(const Job& job, const Pair& pair) {
  return fmt::format("rank {} ({}) and rank {} ({}): {:.2f} MB/s, {:.2f} us", pair.a, job.hosts[pair.a], pair.b,
                     job.hosts[pair.b], pair.bandwidth_mb_s, pair.latency_us);
}

}  // namespace

LinkMatrix measure_links(Job& job, Device* gpu, double tolerance, const std::array<LinkLimits, 2>& stated) {
  LinkMatrix matrix(
      job.world, job.hosts, [&](const Communicator& two, Pair& pair) { probe(job, gpu, two, pair); }, tolerance,
      stated);
  Run& run = job.start_run({{"buffers", gpu == nullptr ? "host" : "device"}, {"window_size", job.settings.osu.window}});
  run.test = "pairs";
  run.library = "mpi";
  for (const Pair& pair : matrix.pairs()) {
    if (!job.world.is_root()) break;  // Only rank 0 writes them, and there may be millions.
    run.rows.add({{"rank_a", pair.a},
                  {"rank_b", pair.b},
                  {"host_a", job.hosts[pair.a]},
                  {"host_b", job.hosts[pair.b]},
                  {"bytes", message_bytes(job)},
                  {"bandwidth_mb_s", pair.bandwidth_mb_s},
                  {"latency_us", pair.latency_us},
                  {"retested", pair.retested},
                  {"slow", pair.slow},
                  {"valid", job.settings.check ? Value(pair.valid) : Value()}});
  }
  return matrix;
}

void run_pairs(Job& job) {
  const LinkMatrix matrix = measure_links(job, gpu_for_mpi(job, true), job.settings.tolerance);
  const std::size_t count = matrix.pairs().size();
  job.print(title_of(job.test, false) + fmt::format("{} in {}, with messages of {} bytes\n", counted(count, "pair"),
                                                    counted(rounds_for(job.world.size()), "round"),
                                                    message_bytes(job)));
  for (int kind = 0; kind < 2; ++kind) {
    if (const auto& median = matrix.medians().at(kind)) {
      job.print(fmt::format("median {}: {:.2f} MB/s, {:.2f} us\n", kind == 0 ? "within a host" : "between hosts",
                            median->bandwidth_mb_s, median->latency_us));
    }
  }
  std::vector<std::string> findings;
  for (const std::string& host : matrix.slow_hosts()) findings.push_back("slow host: " + host);
  std::size_t slow = 0;
  for (const Pair& pair : matrix.pairs()) {
    if (pair.slow && ++slow <= most_named) findings.push_back("slow link: " + text_of(job, pair));
    if (!pair.valid && !job.shortfall) job.shortfall = "validation failed between " + text_of(job, pair);
  }
  if (slow > most_named) findings.push_back(fmt::format("{} more slow links are in the record", slow - most_named));
  for (const std::string& finding : findings) {
    job.print(finding + "\n");
    job.record.runs.back().warnings.push_back(finding);
  }
  if (slow == 0) job.print("no link is slow beside the median\n");
}

}  // namespace exastep::bench
