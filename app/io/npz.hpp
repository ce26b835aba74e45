// NumPy's .npz: a ZIP archive of .npy files. They are not compressed, so each value has its place, for any rank to
// fill.
#pragma once

#include "app/io/formats.hpp"

namespace exastep {

/// What the bytes add to the checksum of an array of which `following` more come after them. The parts of all its bytes
/// are joined by exclusive or, in any order.
std::uint32_t checksum_part(std::string_view bytes, Index following);

/// `checksums` are those of each array's values. The offsets do not depend on them.
FileLayout npz_layout(const Frame& frame, const std::vector<std::uint32_t>& checksums);

}  // namespace exastep
