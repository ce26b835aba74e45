#pragma once

#include <numeric>
#include <optional>

#include "grid/halo_plan.hpp"

namespace exastep {

/// What an exchange fills: the halos, `depth` deep, of one array for each field and part.
struct HaloSpec {
  Domain domain;
  Decomposition parts;
  Index depth = 1;
  std::vector<int> element_bytes;  ///< Of each field.
  /// All ranks' transfers, if they are not those of halos.
  std::optional<std::vector<Transfer>> transfers{};  // NOLINT(readability-redundant-member-init): GCC wants it
};

/// Bytes in a send or receive buffer. Both numbers are multiples of `message_alignment`.
struct Message {
  Index offset = 0;
  Index bytes = 0;
};

constexpr int message_alignment = 16;

/// The unit of copies. Every pack entry starts at a whole number of these, which is not so of elements.
constexpr int word_bytes_of(int element_bytes) { return std::gcd(element_bytes, message_alignment); }

/// The traffic with one neighbouring device. It always flows both ways, if only as padding: see Buffers.
struct Route {
  Endpoint peer;
  Message out;
  Message in;
  Index peer_offset = 0;  ///< Where `out` lands in the peer's receive buffer.
  int peer_route = 0;     ///< The number of the way back, among the peer's routes.
};

/// One device's routes, in the order of their peers, and the sizes of its send and receive buffers.
struct BufferPlan {
  std::vector<Route> routes;
  Index out_bytes = 0;
  Index in_bytes = 0;
};

/// Where one field's nodes of a transfer lie, without gaps, in a send or receive buffer.
struct PackEntry {
  Transfer transfer;
  std::size_t field = 0;
  Index offset = 0;  ///< In bytes.
};

/// All that one device copies in an exchange.
struct PackPlan {
  BufferPlan buffers;
  std::vector<PackEntry> packed;
  std::vector<PackEntry> unpacked;
  std::vector<Transfer> direct;  ///< From array to array, within the device.
};

/// With `through_self`, what stays within a device takes a route too.
PackPlan plan_device(const HaloSpec& spec, Endpoint device, bool through_self);

}  // namespace exastep
