#pragma once

#include "transport/exchange.hpp"

namespace exastep {

/// An exchange of one field with arrays of its own, in which each node holds its number. Each device has one part.
class CheckedHalos {
 public:
  /// Collective. Throws InputError if the parts do not fit the memory.
  CheckedHalos(Transport& transport, HaloSpec spec, bool through_self);

  /// The most that a rank sends in an exchange. A lone device that sends nothing counts what it copies.
  [[nodiscard]] double bytes() const { return bytes_; }

  /// Makes every halo node wrong.
  void prime();

  /// Collective. Returns when the halos are filled.
  void exchange();

  /// Of this rank's nodes.
  [[nodiscard]] Index count_wrong();

 private:
  [[nodiscard]] Queue& queue(int slot) const { return site_.devices[slot]->queue(Lane::main); }

  /// The number of the node that a position stands for.
  [[nodiscard]] std::uint64_t value_at(Point at) const;
  void add_block(const Subdomain& part, bool through_self);

  Transport& transport_;
  const Site& site_;
  HaloSpec spec_;
  int element_bytes_;
  double bytes_ = 0;
  std::vector<Box> owned_;
  std::vector<Layout> layouts_;
  std::vector<Memory> memories_;
  std::vector<std::byte*> arrays_;
  std::vector<std::unique_ptr<Marker>> done_;
  std::optional<Exchange> exchange_;
};

}  // namespace exastep
