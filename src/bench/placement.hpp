#pragma once

#include "bench/job.hpp"

namespace exastep::bench {

/// Where a rank may run.
struct Seat {
  std::string host;
  std::string cpus;        ///< As the kernel lists them, such as 0-3,8.
  std::vector<int> cores;  ///< Each by its lowest hardware thread; ascending.
};

/// Collective.
std::vector<Seat> gather_seats(const Job& job);

/// Of ranks that must share a core, and of a number of hosts other than the one given, or fewer than Slurm's.
std::vector<std::string> placement_warnings(const std::vector<Seat>& seats, std::optional<int> expected_hosts);

/// Rank i talks to rank i + `pairs`. Unless --hosts 1 was given, a pair on one host is taken for a mistake.
void warn_of_local_pairs(Job& job, int pairs);

/// Both are collective.
void warn_of_shared_gpus(Job& job);
void warn_of_crowded_threads(Job& job, int threads);

}  // namespace exastep::bench
