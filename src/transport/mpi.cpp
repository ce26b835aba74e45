// `mpi`: the devices' own buffers go to MPI, which on GPUs must be CUDA-aware.
// `mpi-staged`: messages pass through pinned host memory, so any MPI will do.
#include <map>

#include "mpi/messages.hpp"
#include "transport/built_in.hpp"
#include "transport/host_link.hpp"

namespace exastep {
namespace {

/// One persistent message each way on each route.
template <bool Staged>
class TwoSidedLink final : public HostLink {
 public:
  TwoSidedLink(const Site& site, const std::vector<BufferPlan>& plans) : HostLink(site, plans), messages_(site.group) {
    if constexpr (Staged) add_stages([&](int slot) { return allocate_staging(slot, plans[slot].in_bytes); });
    // Messages between two ranks match in order, so both list them by the sender's slot, then the receiver's.
    std::map<std::pair<Endpoint, int>, std::span<std::byte>> arrivals;
    for (int slot = 0; slot < site.slots(); ++slot) {
      for (const Route& route : plans[slot].routes) arrivals[{route.peer, slot}] = incoming(slot, route);
    }
    for (const auto& [ends, bytes] : arrivals) messages_.add_receive(bytes, ends.first.rank);
    for (int slot = 0; slot < site.slots(); ++slot) {
      for (const Route& route : plans[slot].routes) messages_.add_send(outgoing(slot, route), route.peer.rank);
    }
  }

 private:
  void start() override { messages_.start(); }
  void finish() override { messages_.wait(); }

  MessageSet messages_;
};

}  // namespace

std::unique_ptr<Transport> open_mpi(const Site& site) {
  return std::make_unique<PlainTransport<TwoSidedLink<false>>>(site);
}

std::unique_ptr<Transport> open_mpi_staged(const Site& site) {
  return std::make_unique<PlainTransport<TwoSidedLink<true>>>(site);
}

}  // namespace exastep
