// `peer`: one process copies from each device's send buffer into its neighbours' receive buffers. Events give the
// order.
#include "transport/built_in.hpp"

namespace exastep {
namespace {

class PeerLink final : public Link {
 public:
  PeerLink(const Site& site, std::vector<BufferPlan> plans) : site_(site), plans_(std::move(plans)) {
    for (int slot = 0; slot < site.slots(); ++slot) {
      Device& device = *site.devices[slot];
      const BufferPlan& plan = plans_[slot];
      buffers.push_back({device.allocate(plan.out_bytes), device.allocate(2 * plan.in_bytes), plan.in_bytes});
      for (const Route& route : plan.routes) {
        if (site.peer_access) device.open_path_to(*site.devices[route.peer.slot]);
      }
    }
  }

  void send(int turn) override {
    for (int slot = 0; slot < site_.slots(); ++slot) {
      for (const Route& route : plans_[slot].routes) {
        site_.urgent(slot).copy_bytes(buffers[route.peer.slot].receive_buffer(turn) + route.peer_offset,
                                      buffers[slot].out.get() + route.out.offset, route.out.bytes);
      }
    }
  }

  void receive(int /*turn*/) override {
    for (int slot = 0; slot < site_.slots(); ++slot) {
      for (const Route& route : plans_[slot].routes) site_.urgent(slot).follow(site_.urgent(route.peer.slot));
    }
  }

 private:
  const Site& site_;
  std::vector<BufferPlan> plans_;
};

}  // namespace

std::unique_ptr<Transport> open_peer(const Site& site) {
  return std::make_unique<PlainTransport<PeerLink, true>>(site);
}

}  // namespace exastep
