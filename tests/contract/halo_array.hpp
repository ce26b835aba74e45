#pragma once

#include <fmt/format.h>

#include "backend/device.hpp"

namespace exastep::test {

/// One field of one part, on a device. Each byte of each node follows from the node's global position.
class HaloArray {
 public:
  HaloArray(Device& device, const Domain& domain, const Box& owned, const Layout& layout, int element_bytes, int field)
      : queue_(device.queue(Lane::main)),
        domain_(domain),
        owned_(owned),
        layout_(layout),
        element_bytes_(element_bytes),
        field_(field),
        memory_(device.allocate(layout.size * element_bytes)),
        host_(device.allocate_staging(layout.size * element_bytes)) {}

  [[nodiscard]] std::byte* memory() const { return memory_.get(); }

  /// Only queues the copy, so that an exchange that did not follow the queue would send old values.
  void fill(const Box& box, int round) {
    visit(box, [&](const Point& at, int byte, std::byte& value) { value = byte_of(at, byte, round); });
    if (!box.empty()) copy(memory_, host_, box);
  }

  /// Nodes beyond a boundary, or deeper than the halo, must still be 0.
  std::string fault(Index depth, int round) {
    copy(host_, memory_, layout_.box);
    queue_.wait();
    const Box filled = domain_.reach(owned_, depth);
    std::string found;
    visit(layout_.box, [&](const Point& at, int byte, std::byte value) {
      if (value == (filled.contains(at) ? byte_of(at, byte, round) : std::byte{}) || !found.empty()) return;
      found = fmt::format("node {} {} {} of field {} is wrong in round {}; ", at[0], at[1], at[2], field_, round);
    });
    return found;
  }

 private:
  [[nodiscard]] std::byte byte_of(Point at, int byte, int round) const {
    for (int axis = 0; axis < 3; ++axis) at[axis] -= round_down(at[axis], domain_.points[axis]);
    return static_cast<std::byte>(1 + (at[0] * 7 + at[1] * 59 + at[2] * 101 + byte * 31L + field_ * 13L + round) % 251);
  }

  template <class Action>
  void visit(const Box& box, const Action& action) {
    for_each_node(box, [&](const Point& at) {
      const Index element = layout_.index(at) * element_bytes_;
      for (int byte = 0; byte < element_bytes_; ++byte) action(at, byte, host_.get()[element + byte]);
    });
  }

  void copy(const Memory& to, const Memory& from, const Box& box) {
    const BoxCopy nodes = BoxCopy::between(layout_, box.lo, layout_, box);
    queue_.copy(to.get(), from.get(), {&nodes, 1}, element_bytes_);
  }

  Queue& queue_;
  Domain domain_;
  Box owned_;
  Layout layout_;
  int element_bytes_;
  int field_;
  Memory memory_;
  Memory host_;
};

}  // namespace exastep::test
