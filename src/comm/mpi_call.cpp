#include "comm/mpi_call.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "base/error.hpp"
#include "comm/teardown.hpp"

namespace exastep {

std::string mpi_version_text() {
  std::vector<char> text(MPI_MAX_LIBRARY_VERSION_STRING);
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.data();
}

std::string mpi_error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

void check_mpi(int code, const char* call) {
  if (code != MPI_SUCCESS) throw RunError(fmt::format("{} failed: {}", call, mpi_error_text(code)));
}

int mpi_count(std::size_t count) {
  if (count > std::numeric_limits<int>::max()) {
    throw RunError(fmt::format("a message of {} elements is too long for MPI", count));
  }
  return static_cast<int>(count);
}

void free_window(MPI_Win window) {
  tear_down_together([window]() mutable { MPI_Win_free(&window); });
}

Group group_of(const Communicator& all, const std::vector<int>& ranks) {
  MPI_Group made = MPI_GROUP_NULL;
  check_mpi(MPI_Comm_group(all.native().handle.get(), &made), "MPI_Comm_group");
  const Group whole(made);
  check_mpi(MPI_Group_incl(whole.get(), mpi_count(ranks.size()), ranks.data(), &made), "MPI_Group_incl");
  return Group(made);
}

Communicator duplicate(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(original, &copy), "MPI_Comm_dup");
  return Communicator(std::make_shared<NativeCommunicator>(copy));
}

}  // namespace exastep
