#include "engine/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend/backends.hpp"
#include "base/error.hpp"

namespace exastep {

std::vector<int> gpus_of_rank(const std::vector<int>& listed, int visible, int rank, int ranks) {
  const auto count = static_cast<int>(listed.size());
  if (count == 0) return {rank % visible};
  if (count <= ranks) return {listed[rank % count]};
  if (count % ranks != 0) {
    throw InputError(fmt::format("--devices {}: {} ranks on one machine cannot share {} GPUs evenly; list a multiple",
                                 fmt::join(listed, ","), ranks, count));
  }
  const Index each = count / ranks;
  return {listed.begin() + rank * each, listed.begin() + (rank + 1) * each};
}

Devices open_devices(const Communicator& group, const EngineSettings& settings) {
  std::string backend = settings.backend;
  if (backend == "auto") backend = settings.devices.empty() && group.any(cuda_obstacle().has_value()) ? "cpu" : "cuda";
  const Communicator machine = group.same_machine();
  Devices devices;
  group.agree([&] {
    const int visible = backend == "cuda" ? count_gpus() : 1;
    for (const int gpu : gpus_of_rank(settings.devices, visible, machine.rank(), machine.size())) {
      devices.push_back(make_device(backend, gpu));
    }
  });
  if (group.any(std::ssize(devices) != group.reduced<Index>(std::ssize(devices), Reduce::max))) {
    throw InputError("--devices: some ranks would get more GPUs than others; start equally many on each machine");
  }
  return devices;
}

}  // namespace exastep
