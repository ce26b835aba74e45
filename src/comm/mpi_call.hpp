// For this folder's own files: the rest of exastep does not see mpi.h.
#pragma once

#include <mpi.h>

#include <string>

#include "base/handle.hpp"

namespace exastep {

std::string mpi_error_text(int code);

/// Throws RunError unless `code` is MPI_SUCCESS.
void check_mpi(int code, const char* call);

/// MPI counts are 32-bit. Throws RunError if `count` does not fit.
int mpi_count(std::size_t count);

inline int free_communicator(MPI_Comm communicator) { return MPI_Comm_free(&communicator); }

struct NativeCommunicator {
  explicit NativeCommunicator(MPI_Comm owned) : handle(owned) {}
  Handle<MPI_Comm, free_communicator> handle;
};

}  // namespace exastep
