#pragma once

#include "transport/exchange.hpp"

namespace exastep {

/// Packs halos into host memory and sends one message to each neighbouring rank, so any MPI will do.
std::unique_ptr<Exchange> make_host_mpi_exchange(const ExchangeSetup& setup);

}  // namespace exastep
