#include "app/trace/phase_trace.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <numeric>

#include "app/trace/trace_file.hpp"
#include "base/error.hpp"
#include "base/phase.hpp"
#include "mpi/shared_file.hpp"

namespace exastep::profile::trace {
namespace {

/// The ranks share one file, which Perfetto must still be able to open.
std::size_t phases_of_a_rank(int ranks) { return std::max<std::size_t>(most_events / 4 / ranks, 10'000); }

ProcessTrace trace_of(const PhaseLog& log, const Communicator& world) {
  ProcessTrace process;
  process.program = "exastep";
  process.id = getpid();
  process.rank = world.rank();
  process.ranks = world.size();
  for (const PhaseLog::Entry& phase : log.entries()) {
    process.events.push_back({.start = phase.start_ns,
                              .end = phase.end_ns,
                              .name = process.names.number_of(phase.name),
                              .lane = phase.thread,
                              .kind = Kind::phase});
  }
  if (log.is_full()) {
    process.warnings.push_back(fmt::format(
        "the trace stops at its limit of {} phases a rank; trace fewer sweeps to see the end", log.entries().size()));
  }
  return process;
}

void write(const Communicator& world, const std::filesystem::path& path, const PhaseLog& log) {
  const std::int64_t origin = world.reduced(log.start_ns(), Reduce::min);
  if (world.any(log.is_full()) && world.is_root()) {
    fmt::print(stderr, "exastep: {} holds only the first {} phases of a rank\n", path.string(),
               phases_of_a_rank(world.size()));
  }
  std::string text = world.is_root() ? trace_head(origin) : "";
  write_trace_part(trace_of(log, world), world.rank(), origin, [&](std::string_view piece) { text += piece; });
  if (world.rank() == world.size() - 1) text += trace_tail;

  std::vector<std::int64_t> sizes(world.size());
  sizes[world.rank()] = std::ssize(text);
  world.reduce_all(std::span(sizes), Reduce::sum);
  const std::int64_t offset = std::accumulate(sizes.begin(), sizes.begin() + world.rank(), std::int64_t{0});
  write_shared_file(world, path, [&](const WriteAt& write_at) { write_at(offset, text); });
}

}  // namespace

void trace_phases(const Communicator& world, const std::filesystem::path& path, const std::function<void()>& work) {
  const PhaseLog log(phases_of_a_rank(world.size()));
  try {
    work();
  } catch (const Error& error) {
    // After any other error the ranks may not all get here.
    const bool all_came =
        error.status() == Status::not_achieved || (world.size() == 1 && error.status() == Status::failure);
    if (all_came) write(world, path, log);
    throw;
  }
  write(world, path, log);
}

}  // namespace exastep::profile::trace
