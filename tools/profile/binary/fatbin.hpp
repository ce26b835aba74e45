// A fat binary holds one module's code for several targets. NVIDIA does not document the format; this reads what nvcc
// writes, and agrees with cuobjdump, so that neither that tool nor a toolkit is needed.
#pragma once

#include <vector>

#include "tools/profile/binary/bytes.hpp"
#include "tools/profile/binary/target.hpp"

namespace exastep::profile::binary {

struct Image {
  enum class Packing { none, lz4, zstd };

  Target target;
  std::string_view stored;
  Packing packing = Packing::none;
  std::uint64_t unpacked_size = 0;
};

bool is_fatbin(std::string_view bytes);

/// The images of each of the fat binaries that lie one after the other in `bytes`. Throws Damaged.
std::vector<std::vector<Image>> read_fatbins(std::string_view bytes);

/// Throws Damaged, also if the system lacks the library for it.
std::string unpack(const Image& image);

}  // namespace exastep::profile::binary
