// `mpi`: the devices' own buffers go to MPI, which on GPUs must be CUDA-aware.
#include "transport/mpi.hpp"

#include <map>

#include "transport/built_in.hpp"

namespace exastep {
namespace {

struct DirectLink final : MessageLink {
  DirectLink(const Site& site, const std::vector<Mailbox>& mailboxes) : MessageLink(site, mailboxes) { add_messages(); }
};

}  // namespace

void MessageLink::add_messages() {
  // Messages between two ranks match in order, so both list them by the sender's slot, then the receiver's.
  std::map<std::pair<Endpoint, int>, std::span<std::byte>> arrivals;
  for (int slot = 0; slot < std::ssize(mailboxes()); ++slot) {
    for (const Route& route : mailboxes()[slot].routes) arrivals[{route.peer, slot}] = incoming(slot, route);
  }
  for (const auto& [ends, bytes] : arrivals) messages_.add_receive(bytes, ends.first.rank);
  for (int slot = 0; slot < std::ssize(mailboxes()); ++slot) {
    for (const Route& route : mailboxes()[slot].routes) messages_.add_send(outgoing(slot, route), route.peer.rank);
  }
}

std::unique_ptr<Transport> open_mpi(const Site& site) { return std::make_unique<PlainTransport<DirectLink>>(site); }

}  // namespace exastep
