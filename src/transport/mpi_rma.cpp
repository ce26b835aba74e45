// `mpi-rma`: one-sided puts. The window is host memory on GPUs too: no MPI says whether its windows may be on one.
#include <set>

#include "mpi/window.hpp"
#include "transport/built_in.hpp"
#include "transport/host_link.hpp"

namespace exastep {
namespace {

std::vector<int> neighbouring_ranks(const std::vector<BufferPlan>& plans) {
  std::set<int> ranks;
  for (const BufferPlan& plan : plans) {
    for (const Route& route : plan.routes) ranks.insert(route.peer.rank);
  }
  return {ranks.begin(), ranks.end()};
}

class PutLink final : public HostLink {
 public:
  PutLink(const Site& site, const std::vector<BufferPlan>& plans)
      : HostLink(site, plans),
        slot_bytes_(largest_buffer(site.group, plans)),
        window_(site.group, site.slots() * slot_bytes_, neighbouring_ranks(plans)) {
    add_stages([&](int slot) { return window_.memory() + slot * slot_bytes_; });
  }

 private:
  void start() override {
    window_.open();
    for (int slot = 0; slot < std::ssize(plans()); ++slot) {
      for (const Route& route : plans()[slot].routes) {
        window_.put(outgoing(slot, route), route.peer.rank, route.peer.slot * slot_bytes_ + route.peer_offset);
      }
    }
  }

  void finish() override { window_.close(); }

  Index slot_bytes_;  ///< Of the window, the same on every rank.
  Window window_;
};

}  // namespace

std::unique_ptr<Transport> open_mpi_rma(const Site& site) { return std::make_unique<PlainTransport<PutLink>>(site); }

}  // namespace exastep
