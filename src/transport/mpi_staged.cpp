// `mpi-staged`: parcels pass through pinned host memory, so any MPI will do.
#include "transport/built_in.hpp"
#include "transport/mpi.hpp"

namespace exastep {
namespace {

struct StagedLink final : MessageLink {
  StagedLink(const Site& site, const std::vector<Mailbox>& mailboxes) : MessageLink(site, mailboxes) {
    site.group.agree([&] {
      for (int slot = 0; slot < site.slots(); ++slot) {
        add_stage(
            {allocate_staging(slot, mailboxes[slot].out_bytes), allocate_staging(slot, mailboxes[slot].in_bytes)});
      }
    });
    add_messages();
  }
};

}  // namespace

std::unique_ptr<Transport> open_mpi_staged(const Site& site) {
  return std::make_unique<PlainTransport<StagedLink>>(site);
}

}  // namespace exastep
