// The transports that need no library beyond MPI. Each opens collectively.
#pragma once

#include "transport/transport.hpp"

namespace exastep {

std::unique_ptr<Transport> open_mpi(const Site& site);
std::unique_ptr<Transport> open_mpi_staged(const Site& site);
std::unique_ptr<Transport> open_mpi_rma(const Site& site);
std::unique_ptr<Transport> open_peer(const Site& site);

}  // namespace exastep
