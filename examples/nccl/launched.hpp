// What the layouts with several processes take from MPI.
#pragma once

#include <mpi.h>

#include "summand.hpp"

struct Launched {
  int rank = 0;
  int ranks = 0;
  int local_rank = 0;  ///< On this machine.
  ncclUniqueId id{};   ///< Rank 0's, which tells the others where to meet.

  Launched() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    if (rank == 0) check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  }
  Launched(const Launched&) = delete;
  Launched& operator=(const Launched&) = delete;
  ~Launched() { MPI_Finalize(); }
};
