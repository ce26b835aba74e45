#include "tools/bench/placement.hpp"

#include <fmt/format.h>

#include "mpi/names.hpp"

namespace exastep::bench {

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
  std::vector<std::string> own;
  own.reserve(job.gpus.size());
  for (const auto& gpu : job.gpus) own.push_back(gpu->gpu()->uuid);
  if (has_repeated_name(job.world, own))
    job.warn("ranks share a GPU and take turns on it, so the figures are not a link's; give each its own");
}

void warn_of_crowded_threads(Job& job, int threads) {
  if (!job.world.any(std::ssize(allowed_cpus()) < threads)) return;
  job.warn("a rank has more threads than processors, which slows it; bind it to more, as with mpirun --bind-to none");
}

}  // namespace exastep::bench
