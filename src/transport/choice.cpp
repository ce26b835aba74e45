#include "transport/choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/module.hpp"
#include "base/phase.hpp"
#include "base/text.hpp"
#include "base/watchdog.hpp"
#include "mpi/cuda_awareness.hpp"
#include "mpi/names.hpp"
#include "transport/built_in.hpp"

namespace exastep {
namespace {

using Obstacle = std::optional<std::string>;

const TransportEntry& entry_of(const ModuleName& module) {
  return *static_cast<const TransportEntry*>(load_module(module));
}

Obstacle module_obstacle(const ModuleName& module, const Site& site) {
  if (!site.on_gpu) return "it needs GPUs, and the cuda back end";
  try {
    static_cast<void>(entry_of(module));
    return std::nullopt;
  } catch (const RunError& error) {
    return error.what();
  }
}

/// Collective. NCCL tells machines apart by NCCL_HOSTID, where that is set, and GPUs by their bus, which the MIG
/// instances of one card share.
bool shares_a_gpu(const Site& site) {
  const std::size_t host = std::hash<std::string>()(environment("NCCL_HOSTID").value_or(""));
  std::vector<std::string> own;
  own.reserve(site.devices.size());
  for (const Device* device : site.devices) own.push_back(fmt::format("{}/{}", host, device->gpu()->bus));
  return has_repeated_name(site.group.same_machine(), own);
}

Obstacle launcher_obstacle(const Site& site) {
  return site.group.has_mpi() ? Obstacle() : "MPI runs only under a launcher, such as mpirun -np 1";
}

Obstacle direct_mpi_obstacle(const Site& site) {
  if (!site.group.has_mpi() || !site.on_gpu) return launcher_obstacle(site);
  Obstacle unaware;
  site.group.agree([&] { unaware = why_not_cuda_aware(ask_mpi()); });
  return unaware ? Obstacle(*unaware + "; use mpi-staged") : std::nullopt;
}

Obstacle nccl_obstacle(const Site& site) {
  if (!site.on_gpu || !shares_a_gpu(site)) return module_obstacle(nccl_module, site);
  return "NCCL refuses to use one GPU twice; give each rank a GPU of its own, or use mpi-staged";
}

Obstacle nvshmem_obstacle(const Site& site) {
  return site.slots() == 1 ? module_obstacle(nvshmem_module, site) : "NVSHMEM takes one GPU a rank; start more ranks";
}

Obstacle peer_obstacle(const Site& site) {
  return site.group.size() == 1 ? Obstacle() : "it drives all GPUs from one process; start one rank, with --devices";
}

struct KnownTransport {
  const char* name;
  Obstacle (*obstacle)(const Site&);                ///< Collective. Why it cannot run on this rank.
  std::unique_ptr<Transport> (*open)(const Site&);  ///< Null if `module` opens it.
  const ModuleName* module = nullptr;
};

constexpr std::array transports{
    KnownTransport{"mpi", direct_mpi_obstacle, open_mpi},
    KnownTransport{"mpi-staged", launcher_obstacle, open_mpi_staged},
    KnownTransport{"mpi-rma", launcher_obstacle, open_mpi_rma},
    KnownTransport{"nccl", nccl_obstacle, nullptr, &nccl_module},
    KnownTransport{"nvshmem", nvshmem_obstacle, nullptr, &nvshmem_module},
    KnownTransport{"nvshmem-device", nvshmem_obstacle, nullptr, &nvshmem_module},
    KnownTransport{"peer", peer_obstacle, open_peer},
};

std::string choose_unasked(const Site& site, bool alone, std::vector<std::string>& notes) {
  if (!alone && site.group.size() == 1) return "peer";
  if (!site.on_gpu) return "mpi";
  if (alone) return "mpi-staged";
  // Few MPIs take the memory of several GPUs from one process.
  const char* direct = site.group.any(site.slots() > 1) ? "nccl" : "mpi";
  const Obstacle obstacle = transport_obstacle(direct, site);
  if (!obstacle) return direct;
  notes.push_back(
      fmt::format("halos are staged through host memory (mpi-staged): {}", obstacle->substr(0, obstacle->rfind(';'))));
  return "mpi-staged";
}

}  // namespace

const std::vector<std::string>& transport_names() {
  static const auto listed = std::views::transform(transports, &KnownTransport::name);
  static const std::vector<std::string> names(listed.begin(), listed.end());
  return names;
}

std::optional<std::string> transport_obstacle(const std::string& name, const Site& site) {
  const auto* known = std::ranges::find(transports, name, &KnownTransport::name);
  if (known == transports.end()) return "unknown; " + suggestion(name, transport_names());
  return site.group.first_of(known->obstacle(site));
}

std::string nvshmem_remedy(const Communicator& group) {
  const std::string lead = "NVSHMEM_DEBUG=WARN shows why; ";
  if (!group.any(host_name() != group.broadcast(host_name())))
    return lead + "on one host without InfiniBand, set NVSHMEM_REMOTE_TRANSPORT=none";
  return lead +
         "between hosts, set NVSHMEM_REMOTE_TRANSPORT to ibrc for InfiniBand or RoCE, or to libfabric with "
         "NVSHMEM_LIBFABRIC_PROVIDER=cxi for Slingshot or efa for EFA; over plain Ethernet, use nccl";
}

std::string library_version(const ModuleName& module) { return entry_of(module).version(); }

TransportChoice choose_transport(const std::string& requested, const std::optional<std::string>& preferred,
                                 const Site& site) {
  const bool alone = site.group.size() == 1 && site.slots() == 1;
  TransportChoice choice;
  if (const std::string wanted = requested == "auto" ? preferred.value_or("") : requested; !wanted.empty()) {
    const Obstacle obstacle = transport_obstacle(wanted, site);
    if (!obstacle) return {wanted, alone, {}};
    const bool is_mpi = std::ranges::count(transport_names(), wanted) > 0 && wanted.starts_with("mpi");
    // Nothing needs sending, so MPI's transports run without MPI all the same.
    if (is_mpi && alone && !site.group.has_mpi()) return {wanted, false, {"no message is sent: " + *obstacle}};
    if (requested != "auto") throw InputError(fmt::format("transport {}: {}", wanted, *obstacle));
    choice.notes.push_back(fmt::format("the flags given ask for {}, which is not used: {}", wanted, *obstacle));
  }
  choice.name = choose_unasked(site, alone, choice.notes);
  return choice;
}

std::unique_ptr<Transport> open_transport(const std::string& name, const Site& site) {
  const Phase phase("open transport");
  const Waiting waiting("the transport's start");
  const KnownTransport& known =
      transports.at(std::ranges::find(transports, name, &KnownTransport::name) - transports.begin());
  return known.open != nullptr ? known.open(site) : entry_of(*known.module).open(name, site);
}

}  // namespace exastep
