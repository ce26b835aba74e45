#include "tools/bench/placement.hpp"
#include "tools/bench/sweep.hpp"
#include "tools/bench/timing/queued_trial.hpp"

namespace exastep::bench {
namespace {

/// All ranks copy at once, and the figure is one rank's. With two GPUs a rank, the copy goes from the first to the
/// second.
void run_copies(Job& job, bool from_gpu, bool to_gpu) {
  job.open_gpus();
  const std::size_t most = from_gpu && to_gpu ? 2 : 1;
  if (job.gpus.size() > most) {
    throw InputError("--devices: a copy takes one GPU a rank, or two for copy_d2d; list fewer, or start more ranks");
  }
  if (job.world.size() > 1) warn_of_shared_gpus(job);
  Device* from = from_gpu ? job.gpus.front().get() : nullptr;
  Device* to = to_gpu ? job.gpus.back().get() : nullptr;
  run_sweep(job, {step_of(job, [&](const Case& step) { return make_copy_trial(from, to, step.bytes); }),
                  {{"gpus", std::ssize(job.gpus)}}});
}

}  // namespace

void add_copy_tests(Tests& tests) {
  const auto add = [&](const char* name, bool from_gpu, bool to_gpu) {
    tests.push_back({name, "cuda", Family::copy, Ranks::any, [=](Job& job) { run_copies(job, from_gpu, to_gpu); }, "",
                     Shows::bandwidth});
  };
  add("copy_h2d", false, true);
  add("copy_d2h", true, false);
  add("copy_d2d", true, true);
}

}  // namespace exastep::bench
