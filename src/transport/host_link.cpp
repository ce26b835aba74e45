#include "transport/host_link.hpp"

namespace exastep {

HostLink::HostLink(const Site& site, std::vector<Mailbox> mailboxes) : site_(site), mailboxes_(std::move(mailboxes)) {
  site.group.agree([&] {
    for (int slot = 0; slot < site.slots(); ++slot) {
      Device& device = *site.devices[slot];
      buffers.push_back({device.allocate(mailboxes_[slot].out_bytes), device.allocate(mailboxes_[slot].in_bytes)});
    }
  });
}

std::byte* HostLink::allocate_staging(int slot, Index bytes) {
  return staging_.emplace_back(site_.devices[slot]->allocate_staging(bytes)).get();
}

std::span<std::byte> HostLink::outgoing(int slot, const Route& route) const {
  std::byte* box = stages_.empty() ? buffers[slot].out.get() : stages_[slot].out;
  return {box + route.out.offset, static_cast<std::size_t>(route.out.bytes)};
}

std::span<std::byte> HostLink::incoming(int slot, const Route& route) const {
  std::byte* box = stages_.empty() ? buffers[slot].in.get() : stages_[slot].in;
  return {box + route.in.offset, static_cast<std::size_t>(route.in.bytes)};
}

void HostLink::send(int /*turn*/) {
  for (int slot = 0; slot < std::ssize(stages_); ++slot) {
    site_.urgent(slot).copy_bytes(stages_[slot].out, buffers[slot].out.get(), mailboxes_[slot].out_bytes);
  }
  if (!site_.on_gpu) start();
}

void HostLink::receive(int /*turn*/) {
  if (site_.on_gpu) {
    // This also waits for the last exchange's unpacking, before the inboxes fill again.
    for (int slot = 0; slot < site_.slots(); ++slot) site_.urgent(slot).wait();
    start();
  }
  finish();
  for (int slot = 0; slot < std::ssize(stages_); ++slot) {
    site_.urgent(slot).copy_bytes(buffers[slot].in.get(), stages_[slot].in, mailboxes_[slot].in_bytes);
  }
}

}  // namespace exastep
