#pragma once

#include "mpi/mpi_call.hpp"
#include "tools/bench/payload/payload.hpp"

namespace exastep::bench {

/// The arguments of any collective. The arrays have an entry for each rank or neighbour.
struct Arguments {
  const void* send = nullptr;
  void* receive = nullptr;
  int count = 0;
  MPI_Datatype type{};
  MPI_Op sum = MPI_SUM;
  int root = 0;
  MPI_Comm comm{};
  std::vector<int> counts;
  std::vector<int> starts;          ///< In elements.
  std::vector<int> byte_starts;     ///< For alltoallw.
  std::vector<MPI_Aint> addresses;  ///< In bytes, for neighbor_alltoallw.
  std::vector<MPI_Datatype> types;
};

struct CollectiveCall {
  std::string name;
  Flow flow;
  /// OSU's words for the blocking and the non-blocking test.
  std::string title;
  std::string overlap_title;
  /// With a request, the call only starts.
  int (*call)(const Arguments&, MPI_Request*);

  [[nodiscard]] bool among_neighbours() const { return name.starts_with("neighbor"); }
};

const std::vector<CollectiveCall>& collective_calls();

}  // namespace exastep::bench
