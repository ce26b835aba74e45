#pragma once

#include "mpi/mpi_call.hpp"
#include "tools/bench/buffer.hpp"
#include "tools/bench/settings.hpp"

namespace exastep::bench {

/// A buffer in a window over two ranks. Making and destroying it are collective.
class Exposure {
 public:
  Exposure(const Communicator& group, WindowKind kind, Device* gpu, Index bytes);
  Exposure(const Exposure&) = delete;
  Exposure& operator=(const Exposure&) = delete;
  ~Exposure();

  [[nodiscard]] MPI_Win window() const { return window_.get(); }
  [[nodiscard]] const Buffer& buffer() const { return *buffer_; }
  /// The displacement of the other rank's first byte.
  [[nodiscard]] MPI_Aint peer_start() const { return peer_start_; }

 private:
  std::optional<Buffer> buffer_;
  Handle<MPI_Win, free_window> window_;  ///< After the buffer, so that it goes first.
  MPI_Win attached_to_ = MPI_WIN_NULL;
  MPI_Aint peer_start_ = 0;
};

}  // namespace exastep::bench
