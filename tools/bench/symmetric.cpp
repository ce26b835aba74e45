// NVSHMEM's tests. Rank 0 puts to, or gets from, rank 1; or itself, if it is alone.
#include <fmt/format.h>

#include "tools/bench/nvshmem/library.hpp"
#include "tools/bench/placement.hpp"
#include "tools/bench/sweep.hpp"
#include "tools/bench/timing/queued_trial.hpp"
#include "transport/choice.hpp"

namespace exastep::bench {
namespace {

void run_symmetric(Job& job, bool is_get, bool from_kernel) {
  job.open_gpus();
  const Site site(job.world, job.gpus);
  if (const auto obstacle = transport_obstacle("nvshmem", site)) throw InputError("--library nvshmem: " + *obstacle);
  const auto transport = open_transport("nvshmem", site);
  const auto& library = *static_cast<const SymmetricLibrary*>(load_module(nvshmem_module, "bench"));
  const int peer = job.world.size() - 1;
  if (peer == 0) job.warn("there is one rank, so the data stays on its GPU; start two to measure a link");
  warn_of_shared_gpus(job);

  Device* gpu = job.gpus.front().get();
  Queue& queue = gpu->queue(Lane::main);
  const auto make_trial = [&](const Case& step) {
    const Index bytes = step.bytes * step.window;
    const auto allocate = [&] { return Buffer(gpu, library.allocate(site, std::max<Index>(bytes, 1))); };
    QueuedTrial::Buffers buffers{allocate(), allocate(), Pattern::noise(int8_type, job.world.rank(), 0, bytes), {}};
    if (job.world.rank() == (is_get ? 0 : peer))
      buffers.expected = Pattern::noise(int8_type, is_get ? peer : 0, 0, bytes);
    const auto queue_work = [&, step](const QueuedTrial::Buffers& own, Index repeats) {
      library.queue(queue, {own.to.at(0), own.from.at(0), step.bytes, step.window, repeats, peer, is_get}, from_kernel);
    };
    // A kernel's launch is not part of what it measures, so many repeats must share it.
    const Index most_repeats = from_kernel ? 1000 : std::max<Index>(1, 100 / step.window);
    auto trial = std::make_unique<QueuedTrial>(
        queue, std::move(buffers), repeats_for(step.window == 1 ? 64 * bytes : bytes, most_repeats), queue_work);
    trial->is_timed = job.world.is_root();
    trial->bytes = static_cast<double>(bytes);
    return trial;
  };
  run_sweep(job, {step_of(job, make_trial), {{"buffers", "device"}}});
}

}  // namespace

void add_nvshmem_tests(Tests& tests) {
  for (const bool from_kernel : {false, true}) {
    for (const bool is_get : {false, true}) {
      for (const Shows shows : {Shows::latency, Shows::bandwidth}) {
        const std::string name = fmt::format("{}{}_{}", from_kernel ? "kernel_" : "", is_get ? "get" : "put",
                                             shows == Shows::latency ? "latency" : "bw");
        tests.push_back({name, "nvshmem", Family::nvshmem, Ranks::one_or_two,
                         [=](Job& job) { run_symmetric(job, is_get, from_kernel); }, "", shows});
      }
    }
  }
}

}  // namespace exastep::bench
