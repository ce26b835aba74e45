#include "mpi/window.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/watchdog.hpp"
#include "mpi/mpi_call.hpp"

namespace exastep {

struct Window::Native {
  Group neighbours;  ///< Empty if there are none.
  Handle<MPI_Win, free_window> window;
  std::byte* memory = nullptr;
};

Window::Window(const Communicator& group, std::int64_t bytes, const std::vector<int>& neighbours)
    : native_(std::make_unique<Native>()) {
  const Waiting waiting("MPI_Win_allocate");
  MPI_Win window = MPI_WIN_NULL;
  // Memory of MPI's own lets ranks on one machine share it, and works in more MPIs than MPI_Win_create does.
  const int code =
      MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm_of(group), static_cast<void*>(&native_->memory), &window);
  if (const auto cause = group.first_of(code == MPI_SUCCESS ? std::nullopt : std::optional(mpi_error_text(code)))) {
    throw Unusable(
        fmt::format("this MPI cannot make a window over these ranks: {}; use another transport, or with "
                    "Open MPI 4 over TCP, set OMPI_MCA_osc=pt2pt",
                    *cause));
  }
  native_->window = decltype(native_->window)(window);
  check_mpi(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN), "MPI_Win_set_errhandler");
  if (!neighbours.empty()) native_->neighbours = group_of(group, neighbours);
}

Window::~Window() = default;

std::byte* Window::memory() const { return native_->memory; }

void Window::open() {
  if (!native_->neighbours) return;
  const Waiting waiting("the halo exchange");
  check_mpi(MPI_Win_post(native_->neighbours.get(), 0, native_->window.get()), "MPI_Win_post");
  check_mpi(MPI_Win_start(native_->neighbours.get(), 0, native_->window.get()), "MPI_Win_start");
}

void Window::put(std::span<const std::byte> bytes, int to, std::int64_t offset) {
  const Waiting waiting("the halo exchange");
  for (std::size_t first = 0; first < bytes.size(); first += longest_message) {
    const int length = mpi_count(std::min(longest_message, bytes.size() - first));
    check_mpi(
        MPI_Put(bytes.data() + first, length, MPI_BYTE, to, offset + first, length, MPI_BYTE, native_->window.get()),
        "MPI_Put");
  }
}

void Window::close() {
  if (!native_->neighbours) return;
  const Waiting waiting("the halo exchange");
  check_mpi(MPI_Win_complete(native_->window.get()), "MPI_Win_complete");
  check_mpi(MPI_Win_wait(native_->window.get()), "MPI_Win_wait");
}

}  // namespace exastep
