#pragma once

#include "backend/array_work.hpp"
#include "backend/device.hpp"

namespace exastep {

/// Which fixed region each of a block's fixed nodes belongs to, as ArrayWork::sum_fluxes takes it.
class RegionNodes {
 public:
  /// Some owned nodes, of which those that `belongs(node)` names are the region's.
  template <class Belongs>
  void add(std::size_t region, const Box& box, Belongs belongs) {
    if (box.empty()) return;
    pieces_.push_back(piece_of(box, count_, max_sides + static_cast<int>(region)));
    members_.resize(divide_up(count_ + box.cells(), 32));
    for_each_node(box, [&](const Point& at) {
      if (belongs(at)) members_[count_ / 32] |= 1U << count_ % 32;
      ++count_;
    });
  }

  [[nodiscard]] std::span<const FluxPiece> pieces() const { return pieces_; }

  /// FluxData::members. Nothing may be added after the first call.
  [[nodiscard]] const unsigned* members_on(Device& device) {
    if (!on_device_) on_device_ = device.upload(std::as_bytes(std::span(members_)));
    members_ = std::vector<unsigned>();
    return as<unsigned>(on_device_);
  }

 private:
  std::vector<FluxPiece> pieces_;
  std::vector<unsigned> members_;
  Index count_ = 0;
  Memory on_device_;
};

}  // namespace exastep
