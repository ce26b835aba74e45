#include "tools/bench/mpi/exposure.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace exastep::bench {

Exposure::Exposure(const Communicator& group, WindowKind kind, Device* gpu, Index bytes) {
  const Waiting waiting("making a window");
  MPI_Comm comm = group.native().handle.get();
  bytes = std::max<Index>(bytes, 1);
  if (kind != WindowKind::allocate) group.agree([&] { buffer_.emplace(gpu, bytes); });
  MPI_Win window = MPI_WIN_NULL;
  std::byte* memory = nullptr;
  int code = MPI_SUCCESS;
  switch (kind) {
    case WindowKind::create:
      code = MPI_Win_create(buffer_->at(0), bytes, 1, MPI_INFO_NULL, comm, &window);
      break;
    case WindowKind::dynamic:
      code = MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
      break;
    case WindowKind::allocate:
      code = MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, static_cast<void*>(&memory), &window);
      buffer_.emplace(nullptr, Memory(memory, [](std::byte*) {}));
      break;
  }
  if (const auto cause = group.first_of(code == MPI_SUCCESS ? std::nullopt : std::optional(mpi_error_text(code)))) {
    throw RunError(
        fmt::format("this MPI cannot make the window: {}; try another -w, or with Open MPI 4 over TCP, set "
                    "OMPI_MCA_osc=pt2pt",
                    *cause));
  }
  window_ = decltype(window_)(window);
  check_mpi(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
  if (kind != WindowKind::dynamic) return;

  check_mpi(MPI_Win_attach(window, buffer_->at(0), bytes), "MPI_Win_attach");
  attached_to_ = window;
  MPI_Aint own_start = 0;
  check_mpi(MPI_Get_address(buffer_->at(0), &own_start), "MPI_Get_address");
  peer_start_ = std::stoll(group.gather_all(std::to_string(own_start))[1 - group.rank()]);
}

Exposure::~Exposure() {
  if (attached_to_ != MPI_WIN_NULL) MPI_Win_detach(attached_to_, buffer_->at(0));
}

}  // namespace exastep::bench
