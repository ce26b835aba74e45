#include "transport/exchange.hpp"

#include "base/error.hpp"
#include "transport/host_mpi_exchange.hpp"

namespace exastep {

const std::vector<std::string>& transport_names() {
  static const std::vector<std::string> names{"mpi", "mpi-staged"};
  return names;
}

std::string choose_transport(const std::string& requested, bool on_gpu) {
  if (requested == "auto") return on_gpu ? "mpi-staged" : "mpi";
  if (requested == "mpi" && on_gpu) {
    throw InputError("--transport mpi: this version does not hand GPU memory to MPI; use mpi-staged");
  }
  return requested;
}

std::unique_ptr<Exchange> make_exchange(const std::string& /*transport*/, const ExchangeSetup& setup) {
  // A CPU's memory is host memory, so there the two transports are the same.
  return make_host_mpi_exchange(setup);
}

}  // namespace exastep
