#include "mpi/digest.hpp"

#include <fmt/format.h>

namespace exastep {

void Digest::add(const Patch& patch, const Box& whole) {
  const Layout dense = Layout::dense(whole);
  for_each_row(patch.box(), [&](const Point& row) {
    const double* values = &patch[row];
    const Index first = dense.index(row);
    for (Index x = 0; x < patch.box().extent(0); ++x) add(first + x, values[x]);
  });
}

void Digest::add(std::string_view bytes) {
  for (Index i = 0; i < std::ssize(bytes); ++i) add_bits(i, static_cast<unsigned char>(bytes[i]));
}

std::string Digest::total(const Communicator& group) const {
  // In halves, since a sum of signed numbers must not overflow.
  std::array<std::int64_t, 2> halves{static_cast<std::int64_t>(sum_ >> 32),
                                     static_cast<std::int64_t>(sum_ & 0xFFFFFFFF)};
  group.reduce_all(halves, Reduce::sum);
  return fmt::format("{:016x}", (static_cast<std::uint64_t>(halves[0]) << 32) + static_cast<std::uint64_t>(halves[1]));
}

}  // namespace exastep
