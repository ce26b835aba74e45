#include "mpi/seats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "base/text.hpp"

namespace exastep {
namespace {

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

std::string ranges_text(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return ranges.empty() ? "unknown" : fmt::format("{}", fmt::join(ranges, ","));
}

bool ranges_hold(const std::string& ranges, int number) {
  std::istringstream items(ranges);
  for (std::string item; std::getline(items, item, ',');) {
    const long first = std::strtol(item.c_str(), nullptr, 10);
    const long last = std::strtol(item.c_str() + (item.find('-') + 1), nullptr, 10);
    if (first <= number && number <= last) return true;
  }
  return false;
}

std::vector<Seat> gather_seats(const Communicator& group) {
  const std::vector<std::string> hosts = group.gather_all(host_name());
  const std::vector<int> cpus = allowed_cpus();
  std::set<int> cores;
  for (const int cpu : cpus) cores.insert(core_of(cpu));
  std::vector<Seat> seats;
  for (const std::string& text : group.gather_all(fmt::format("{} {}", ranges_text(cpus), fmt::join(cores, " ")))) {
    Seat seat{hosts[seats.size()], {}, {}};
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

}  // namespace exastep
