// Uses an installed exastep on a communicator of its own, and outlives an error in it.
#include <array>
#include <exastep/halo_exchange.hpp>
#include <iostream>
#include <stdexcept>
#include <string>

namespace {

/// Each rank owns one row of a ring, filled with its rank in the world. Returns what arrives from the row before.
double row_before(MPI_Comm ring, double own, const std::string& transport) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(ring, &rank);
  MPI_Comm_size(ring, &ranks);
  const exastep::HaloGrid grid{2, {1, ranks, 1}, {false, true, false}, 1, {sizeof(double)}};
  exastep::HaloBlock block;
  block.owned = {{0, rank, 0}, {1, rank + 1, 1}};
  block.stored = {{0, rank - 1, 0}, {1, rank + 2, 1}};
  exastep::HaloExchange halos(ring, grid, {block}, transport);
  std::array<double, 3> rows{-1, own, -1};
  halos.begin({rows.data()});
  halos.end();
  return rows[0];
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &ring);
  for (const char* transport : {"pigeon", "mpi"}) {
    std::string line = std::to_string(rank) + ": ";
    try {
      line += std::to_string(static_cast<int>(row_before(ring, rank, transport)));
    } catch (const std::runtime_error& error) {
      line += error.what();
    }
    std::cout << line + '\n' << std::flush;
  }
  MPI_Comm_free(&ring);
  MPI_Finalize();
}
