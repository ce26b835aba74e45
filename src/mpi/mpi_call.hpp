// For this folder's own files, the benchmarks of MPI and the public API: the rest of exastep does not see mpi.h.
#pragma once

#include <mpi.h>

#include <string>

#include "base/handle.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// In bytes. Longer messages go in pieces.
constexpr std::size_t longest_message = std::size_t{1} << 30;

std::string mpi_version_text();

std::string mpi_error_text(int code);

/// Throws RunError unless `code` is MPI_SUCCESS.
void check_mpi(int code, const char* call);

/// MPI counts are 32-bit. Throws RunError if `count` does not fit.
int mpi_count(std::size_t count);

inline int free_communicator(MPI_Comm communicator) { return MPI_Comm_free(&communicator); }

inline int free_group(MPI_Group group) { return MPI_Group_free(&group); }

using Group = Handle<MPI_Group, free_group>;

Group group_of(const Communicator& all, const std::vector<int>& ranks);

/// Collective, or put off while an exception passes.
void free_window(MPI_Win window);

struct NativeCommunicator {
  explicit NativeCommunicator(MPI_Comm owned) : handle(owned) {}
  Handle<MPI_Comm, free_communicator> handle;
};

inline MPI_Comm comm_of(const Communicator& group) { return group.native().handle.get(); }

/// Collective. The copy's messages never meet the original's.
Communicator duplicate(MPI_Comm original);

/// `duplicate` for a user's communicator. It throws InputError for one that would make MPI end the process.
Communicator adopt(MPI_Comm given);

}  // namespace exastep
