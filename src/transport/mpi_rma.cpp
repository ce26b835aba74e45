// `mpi-rma`: one-sided puts. The window is host memory on GPUs too: no MPI says whether its windows may be on one.
#include <set>

#include "mpi/window.hpp"
#include "transport/built_in.hpp"
#include "transport/host_link.hpp"

namespace exastep {
namespace {

std::vector<int> neighbouring_ranks(const std::vector<Mailbox>& mailboxes) {
  std::set<int> ranks;
  for (const Mailbox& mailbox : mailboxes) {
    for (const Route& route : mailbox.routes) ranks.insert(route.peer.rank);
  }
  return {ranks.begin(), ranks.end()};
}

class PutLink final : public HostLink {
 public:
  PutLink(const Site& site, const std::vector<Mailbox>& mailboxes)
      : HostLink(site, mailboxes),
        slot_bytes_(largest_box(site.group, mailboxes)),
        window_(site.group, site.slots() * slot_bytes_, neighbouring_ranks(mailboxes)) {
    site.group.agree([&] {
      for (int slot = 0; slot < site.slots(); ++slot) {
        add_stage({allocate_staging(slot, mailboxes[slot].out_bytes), window_.memory() + slot * slot_bytes_});
      }
    });
  }

 private:
  void start() override {
    window_.open();
    for (int slot = 0; slot < std::ssize(mailboxes()); ++slot) {
      for (const Route& route : mailboxes()[slot].routes) {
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
