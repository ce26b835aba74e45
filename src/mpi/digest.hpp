#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "grid/patch.hpp"
#include "mpi/communicator.hpp"

namespace exastep {

/// The SplitMix64 generator's output for a state. No two states give the same.
constexpr std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// That generator's state before its output `index`, from seed 0.
constexpr std::uint64_t state_at(std::uint64_t index) { return (index + 1) * 0x9E3779B97F4A7C15; }

/// Entry `index` of the sequence of seed 0, cut to the 24 bits that f32 holds: uniform in [0, 1).
constexpr double uniform_at(std::uint64_t index) { return static_cast<double>(mixed(state_at(index)) >> 40) * 0x1p-24; }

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
