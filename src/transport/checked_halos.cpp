#include "transport/checked_halos.hpp"

#include <cstring>

#include "base/error.hpp"

namespace exastep {

CheckedHalos::CheckedHalos(Transport& transport, HaloSpec spec, bool through_self)
    : transport_(transport), site_(transport.site()), spec_(std::move(spec)), element_bytes_(spec_.element_bytes[0]) {
  site_.group.agree([&] {
    for (const Subdomain& part : spec_.parts) {
      if (part.owner.rank == site_.group.rank()) add_block(part, through_self);
    }
  });
  bytes_ = site_.group.reduced(bytes_, Reduce::max);
  exchange_.emplace(transport, spec_, layouts_, through_self);
}

void CheckedHalos::prime() {
  for (int slot = 0; slot < site_.slots(); ++slot) {
    std::vector<std::byte> array(layouts_[slot].size * element_bytes_);
    for_each_node(layouts_[slot].box, [&](const Point& at) {
      const std::uint64_t value = owned_[slot].contains(at) ? value_at(at) : ~value_at(at);
      std::memcpy(&array[layouts_[slot].index(at) * element_bytes_], &value, element_bytes_);
    });
    queue(slot).copy_bytes(arrays_[slot], array.data(), std::ssize(array));
    queue(slot).wait();
  }
}

void CheckedHalos::exchange() {
  exchange_->begin(arrays_);
  exchange_->end(arrays_);
  for (const auto& marker : done_) marker->record();
  for (const auto& marker : done_) transport_.wait(*marker);
}

Index CheckedHalos::count_wrong() {
  Index wrong = 0;
  for (int slot = 0; slot < site_.slots(); ++slot) {
    std::vector<std::byte> array(layouts_[slot].size * element_bytes_);
    queue(slot).copy_bytes(array.data(), arrays_[slot], std::ssize(array));
    queue(slot).wait();
    for_each_node(layouts_[slot].box, [&](const Point& at) {
      const std::uint64_t value = value_at(at);
      if (std::memcmp(&array[layouts_[slot].index(at) * element_bytes_], &value, element_bytes_) != 0) ++wrong;
    });
  }
  return wrong;
}

std::uint64_t CheckedHalos::value_at(Point at) const {
  const Point& points = spec_.domain.points;
  for (int axis = 0; axis < 3; ++axis) {
    if (at[axis] < 0 || at[axis] >= points[axis]) at[axis] -= round_down(at[axis], points[axis]);
  }
  return at[0] + points[0] * (at[1] + points[1] * at[2]);
}

void CheckedHalos::add_block(const Subdomain& part, bool through_self) {
  Device& device = *site_.devices[part.owner.slot];
  owned_.push_back(part.box);
  layouts_.push_back(Layout::padded(spec_.domain.reach(part.box, spec_.depth), part.box.lo[0]));
  const Index needed = layouts_.back().size * element_bytes_;
  if (2 * needed > device.free_bytes())
    throw InputError("--edge: a block this large does not fit the memory; give a smaller one");
  arrays_.push_back(memories_.emplace_back(device.allocate(needed)).get());
  done_.push_back(device.queue(Lane::main).make_marker(false));
  const bool is_alone = spec_.parts.size() == 1;
  bytes_ += static_cast<double>(plan_device(spec_, part.owner, through_self || is_alone).buffers.out_bytes);
}

}  // namespace exastep
