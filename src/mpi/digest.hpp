#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/splitmix.hpp"
#include "grid/patch.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// A 64-bit checksum of numbered values. It is a sum, so any split over any ranks gives the same, which no library's
/// hash of a stream does. One changed value always changes it. Checkpoints store it: its definition is frozen.
class Digest {
 public:
  void add(Index position, double value) { add_bits(position, std::bit_cast<std::uint64_t>(value)); }

  /// A node's position is its index in a dense array of `whole`.
  void add(const Patch& patch, const Box& whole);

  void add(std::string_view bytes);

  /// Collective. 16 hexadecimal digits.
  [[nodiscard]] std::string total(const Communicator& group = {}) const;

 private:
  void add_bits(Index position, std::uint64_t bits) { sum_ += mixed(bits ^ mixed(state_at(position))); }

  std::uint64_t sum_ = 0;
};

}  // namespace exastep
