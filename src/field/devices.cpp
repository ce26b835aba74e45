#include "field/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "backend/backends.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "mpi/cuda_awareness.hpp"
#include "mpi/launch.hpp"
#include "mpi/names.hpp"
#include "mpi/session.hpp"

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

/// Collective.
std::vector<std::string> visible_uuids(const Communicator& group) {
  std::vector<std::string> uuids;
  group.agree([&] {
    for (const GpuIdentity& gpu : visible_gpus()) uuids.push_back(gpu.uuid);
  });
  return uuids;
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

std::vector<int> spread_over_gpus(const std::vector<std::vector<std::string>>& seen) {
  std::vector<int> order(seen.size());
  std::iota(order.begin(), order.end(), 0);
  // Those with the least choice go first.
  std::ranges::stable_sort(order, {}, [&](int rank) { return seen[rank].size(); });
  std::vector<int> places(seen.size());
  std::map<std::string, int> users;
  for (const int rank : order) {
    const std::vector<std::string>& own = seen[rank];
    const auto count = static_cast<int>(own.size());
    if (count == 0) continue;
    int& best = places[rank] = rank % count;
    for (int step = 1; step < count; ++step) {
      if (const int place = (rank + step) % count; users[own[place]] < users[own[best]]) best = place;
    }
    ++users[own[best]];
  }
  return places;
}

int own_gpu(const Communicator& group) {
  const std::optional<int> opened = gpu_at_mpi_start();
  if (group.size() == 1) return opened.value_or(0);
  const Communicator machine = group.same_machine();
  std::vector<std::string> uuids = visible_uuids(group);
  // Such a rank has no choice left.
  if (opened) uuids = {uuids.at(*opened)};
  return opened.value_or(spread_over_gpus(gather_names(machine, uuids))[machine.rank()]);
}

std::optional<int> open_gpu_before_mpi(const RunSettings& settings, bool is_sure) {
  const std::optional<Launch> local = local_launch();
  const bool must = mpi_binds_gpu_at_start();
  if (!local || !settings.may_use_gpus() || !(is_sure || must)) return std::nullopt;
  try {
    const int visible = count_gpus();
    // Ranks that each see some of the GPUs can share them out only by comparing their lists, which takes MPI.
    if (settings.devices.empty() && visible > 1 && visible < local->size && !must) return std::nullopt;
    const int gpu = gpus_of_rank(settings.devices, visible, local->rank, local->size).front();
    make_device("cuda", gpu)->queue(Lane::main).select_stream();  // The context outlives the device.
    return gpu;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Devices open_devices(const Communicator& group, const RunSettings& settings) {
  std::string backend = settings.backend;
  if (backend == "auto") backend = settings.devices.empty() ? automatic_backend(group) : "cuda";
  const Communicator machine = group.same_machine();
  const bool chooses = backend == "cuda" && settings.devices.empty();
  const std::vector<int> listed = chooses ? std::vector{own_gpu(group)} : settings.devices;
  Devices devices;
  group.agree([&] {
    const int visible = backend == "cuda" ? count_gpus() : 1;
    for (const int gpu : gpus_of_rank(listed, visible, machine.rank(), machine.size())) {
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

std::optional<std::string> unasked_sharing(const Communicator& group, const Devices& devices,
                                           const RunSettings& settings) {
  const std::optional<GpuIdentity> gpu = devices.front()->gpu();
  if (!gpu || group.size() == 1 || !settings.devices.empty()) return std::nullopt;
  const Communicator machine = group.same_machine();
  const auto lists = gather_names(machine, visible_uuids(group));
  const bool is_bound = allocated_hosts() > 0 || std::ranges::count(lists, lists.front()) < machine.size();
  const auto users = std::ranges::count(machine.gather_all(gpu->uuid), gpu->uuid);
  if (users == 1 || !is_bound) return group.first_of(std::nullopt);
  return group.first_of(
      fmt::format("{} ranks on {} share the GPU at {} and take turns on it; start one rank for each GPU, and let each "
                  "see all of its host's, as with srun --gpu-bind none",
                  users, host_name(), gpu->bus));
}

}  // namespace exastep
