#include "transport/host_link.hpp"

namespace exastep {

HostLink::HostLink(const Site& site, std::vector<BufferPlan> plans) : site_(site), plans_(std::move(plans)) {
  site.group.agree([&] {
    for (int slot = 0; slot < site.slots(); ++slot) {
      Device& device = *site.devices[slot];
      buffers.push_back({device.allocate(plans_[slot].out_bytes), device.allocate(plans_[slot].in_bytes)});
    }
  });
}

void HostLink::add_stages(const std::function<std::byte*(int)>& receive_stage) {
  site_.group.agree([&] {
    for (int slot = 0; slot < site_.slots(); ++slot) {
      stages_.push_back({allocate_staging(slot, plans_[slot].out_bytes), receive_stage(slot)});
    }
  });
}

std::byte* HostLink::allocate_staging(int slot, Index bytes) {
  return staging_.emplace_back(site_.devices[slot]->allocate_staging(bytes)).get();
}

std::span<std::byte> HostLink::outgoing(int slot, const Route& route) const {
  std::byte* start = stages_.empty() ? buffers[slot].out.get() : stages_[slot].out;
  return {start + route.out.offset, static_cast<std::size_t>(route.out.bytes)};
}

std::span<std::byte> HostLink::incoming(int slot, const Route& route) const {
  std::byte* start = stages_.empty() ? buffers[slot].in.get() : stages_[slot].in;
  return {start + route.in.offset, static_cast<std::size_t>(route.in.bytes)};
}

void HostLink::send(int /*turn*/) {
  for (int slot = 0; slot < std::ssize(stages_); ++slot) {
    site_.urgent(slot).copy_bytes(stages_[slot].out, buffers[slot].out.get(), plans_[slot].out_bytes);
  }
  if (!site_.on_gpu) start();
}

void HostLink::receive(int /*turn*/) {
  if (site_.on_gpu) {
    // This also waits for the last exchange's unpacking, before the receive buffers fill again.
    for (int slot = 0; slot < site_.slots(); ++slot) site_.urgent(slot).wait();
    start();
  }
  finish();
  for (int slot = 0; slot < std::ssize(stages_); ++slot) {
    site_.urgent(slot).copy_bytes(buffers[slot].in.get(), stages_[slot].in, plans_[slot].in_bytes);
  }
}

}  // namespace exastep
