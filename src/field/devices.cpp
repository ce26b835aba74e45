#include "field/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend/backends.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace exastep {
namespace {

/// The CPU only where no rank has a GPU: a run that left a broken one idle would take many times as long, unnoticed.
std::string automatic_backend(const Communicator& group) {
  const bool is_present = is_gpu_present();
  if (!group.any(is_present)) return "cpu";
  group.agree([&] {
    const std::optional<std::string> obstacle = cuda_obstacle();
    if (!obstacle) return;
    const std::string place = group.size() > 1 ? fmt::format("rank {} on {}", group.rank(), host_name()) : host_name();
    throw RunError(fmt::format("{} has {}: {}. --backend cpu runs without GPUs", place,
                               is_present ? "a GPU that cannot be used" : "no GPU, unlike other ranks", *obstacle));
  });
  return "cuda";
}

}  // namespace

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

Devices open_devices(const Communicator& group, const RunSettings& settings) {
  std::string backend = settings.backend;
  if (backend == "auto") backend = settings.devices.empty() ? automatic_backend(group) : "cuda";
  const Communicator machine = group.same_machine();
  Devices devices;
  group.agree([&] {
    const int visible = backend == "cuda" ? count_gpus() : 1;
    for (const int gpu : gpus_of_rank(settings.devices, visible, machine.rank(), machine.size())) {
      try {
        devices.push_back(make_device(backend, gpu));
      } catch (const RunError& error) {
        if (settings.backend != "auto" || backend != "cuda") throw;
        throw RunError(fmt::format("{}. --backend cpu runs without GPUs", error.what()));
      }
    }
  });
  if (group.any(std::ssize(devices) != group.reduced<Index>(std::ssize(devices), Reduce::max))) {
    throw InputError("--devices: some ranks would get more GPUs than others; start equally many on each machine");
  }
  return devices;
}

}  // namespace exastep
