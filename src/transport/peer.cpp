// `peer`: one process copies from each device's outbox into its neighbours' inboxes. Events give the order.
#include "transport/built_in.hpp"

namespace exastep {
namespace {

class PeerLink final : public Link {
 public:
  PeerLink(const Site& site, std::vector<Mailbox> mailboxes) : site_(site), mailboxes_(std::move(mailboxes)) {
    for (int slot = 0; slot < site.slots(); ++slot) {
      Device& device = *site.devices[slot];
      const Mailbox& mailbox = mailboxes_[slot];
      buffers.push_back({device.allocate(mailbox.out_bytes), device.allocate(2 * mailbox.in_bytes), mailbox.in_bytes});
      for (const Route& route : mailbox.routes) {
        if (site.peer_access) device.open_path_to(*site.devices[route.peer.slot]);
      }
    }
  }

  void send(int turn) override {
    for (int slot = 0; slot < site_.slots(); ++slot) {
      for (const Route& route : mailboxes_[slot].routes) {
        site_.urgent(slot).copy_bytes(buffers[route.peer.slot].inbox(turn) + route.peer_offset,
                                      buffers[slot].out.get() + route.out.offset, route.out.bytes);
      }
    }
  }

  void receive(int /*turn*/) override {
    for (int slot = 0; slot < site_.slots(); ++slot) {
      for (const Route& route : mailboxes_[slot].routes) site_.urgent(slot).follow(site_.urgent(route.peer.slot));
    }
  }

 private:
  const Site& site_;
  std::vector<Mailbox> mailboxes_;
};

}  // namespace

std::unique_ptr<Transport> open_peer(const Site& site) {
  return std::make_unique<PlainTransport<PeerLink, true>>(site);
}

}  // namespace exastep
