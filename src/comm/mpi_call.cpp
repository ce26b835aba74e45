#include "comm/mpi_call.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "base/error.hpp"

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

Communicator duplicate(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(original, &copy), "MPI_Comm_dup");
  return Communicator(std::make_shared<NativeCommunicator>(copy));
}

}  // namespace exastep
