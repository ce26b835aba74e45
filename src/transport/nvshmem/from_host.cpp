// `nvshmem`: the host queues a put on each route, then a barrier of all ranks.
#include <nvshmem_host.h>

#include "base/watchdog.hpp"
#include "transport/nvshmem/links.hpp"

namespace exastep::nvshmem {
namespace {

class HostPutLink final : public Link {
 public:
  HostPutLink(const Site& site, const BufferPlan& plan) : site_(site), routes_(plan.routes) {
    buffers.push_back(symmetric_buffers(site, plan));
  }

  void send(int turn) override {
    for (const Route& route : routes_) {
      nvshmemx_putmem_on_stream(buffers[0].receive_buffer(turn) + route.peer_offset,
                                buffers[0].out.get() + route.out.offset, route.out.bytes, route.peer.rank,
                                stream_of(site_));
    }
  }

  /// Not in `send`, since the barrier blocks the host where ranks share a GPU.
  void receive(int /*turn*/) override {
    const Waiting waiting("NVSHMEM's barrier");
    nvshmemx_barrier_all_on_stream(stream_of(site_));
  }

 private:
  const Site& site_;
  std::vector<Route> routes_;
};

}  // namespace

std::unique_ptr<Link> connect_from_host(const Site& site, const BufferPlan& plan) {
  return std::make_unique<HostPutLink>(site, plan);
}

}  // namespace exastep::nvshmem
