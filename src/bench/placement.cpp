#include "bench/placement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "base/text.hpp"

namespace exastep::bench {
namespace {

std::vector<int> allowed_cpus() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

std::string ranges_text(const std::vector<int>& cpus) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first]) : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return ranges.empty() ? "unknown" : fmt::format("{}", fmt::join(ranges, ","));
}

int core_of(int cpu) {
  int first = 0;
  return std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >> first ? first
                                                                                                                 : cpu;
}

/// More ranks are confined to some rank's cores than there are of them.
std::optional<std::string> crowding_on(const std::string& host,
                                       const std::map<std::vector<int>, std::size_t>& ranks_on) {
  for (const auto& [cores, own] : ranks_on) {
    std::size_t confined = 0;
    for (const auto& [others, ranks] : ranks_on) {
      if (std::includes(cores.begin(), cores.end(), others.begin(), others.end())) confined += ranks;
    }
    if (cores.empty() || confined <= cores.size()) continue;
    return fmt::format("{} ranks share {} core{} on {}, which slows them; give each a core of its own", confined,
                       cores.size(), cores.size() == 1 ? "" : "s", host);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Seat> gather_seats(const Job& job) {
  const std::vector<int> cpus = allowed_cpus();
  std::set<int> cores;
  for (const int cpu : cpus) cores.insert(core_of(cpu));
  std::vector<Seat> seats;
  for (const std::string& text : job.world.gather_all(fmt::format("{} {}", ranges_text(cpus), fmt::join(cores, " ")))) {
    Seat seat{job.hosts[seats.size()], {}, {}};
    std::istringstream words(text);
    words >> seat.cpus;
    for (int core = 0; words >> core;) seat.cores.push_back(core);
    seats.push_back(std::move(seat));
  }
  return seats;
}

std::vector<std::string> placement_warnings(const std::vector<Seat>& seats, std::optional<int> expected_hosts) {
  std::map<std::string, std::map<std::vector<int>, std::size_t>> hosts;
  for (const Seat& seat : seats) ++hosts[seat.host][seat.cores];
  std::vector<std::string> warnings;
  for (const auto& [host, ranks_on] : hosts) {
    const auto crowding = crowding_on(host, ranks_on);
    if (crowding && warnings.empty()) warnings.push_back(*crowding);
  }
  const auto used = std::ssize(hosts);
  const long allocated = std::strtol(environment("SLURM_JOB_NUM_NODES").value_or("0").c_str(), nullptr, 10);
  const std::string fact = fmt::format("the {} ranks run on {} host{}", seats.size(), used, used == 1 ? "" : "s");
  if (expected_hosts && used != *expected_hosts) {
    warnings.push_back(fmt::format("{}, but --hosts says {}; check the launcher's mapping", fact, *expected_hosts));
  } else if (!expected_hosts && used < std::min<long>(allocated, std::ssize(seats))) {
    warnings.push_back(fmt::format("{} of the job's {}; spread them with --ntasks-per-node, or give --hosts {}", fact,
                                   allocated, used));
  }
  return warnings;
}

void warn_of_local_pairs(Job& job, int pairs) {
  if (job.settings.hosts == 1) return;
  for (int rank = 0; rank < pairs; ++rank) {
    if (job.hosts[rank] != job.hosts[rank + pairs]) continue;
    job.warn(fmt::format(
        "ranks {} and {} are both on {}, so their messages cross no network; if that is meant, give --hosts 1", rank,
        rank + pairs, job.hosts[rank]));
    return;
  }
}

void warn_of_shared_gpus(Job& job) {
  std::string own;
  for (const auto& gpu : job.gpus) own += gpu->gpu()->uuid + " ";
  std::set<std::string> seen;
  for (const std::string& list : job.world.gather_all(own)) {
    std::istringstream gpus(list);
    for (std::string gpu; gpus >> gpu;) {
      if (!seen.insert(gpu).second)
        job.warn("ranks share a GPU and take turns on it, so the figures are not a link's; give each its own");
    }
  }
}

void warn_of_crowded_threads(Job& job, int threads) {
  if (!job.world.any(std::ssize(allowed_cpus()) < threads)) return;
  job.warn("a rank has more threads than processors, which slows it; bind it to more, as with mpirun --bind-to none");
}

}  // namespace exastep::bench
