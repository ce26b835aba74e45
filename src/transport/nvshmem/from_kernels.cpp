// `nvshmem-device`: each block of a kernel puts a piece of a parcel and signals its receiver. There is no barrier.
#include <fmt/format.h>

#include "base/error.hpp"
#include "transport/nvshmem/kernels.hpp"
#include "transport/nvshmem/links.hpp"

namespace exastep::nvshmem {
namespace {

constexpr int most_pieces = 16;
constexpr Index least_piece_bytes = Index{1} << 15;

Index piece_bytes(Index parcel_bytes) {
  return std::max(least_piece_bytes, round_up(divide_up(parcel_bytes, most_pieces), parcel_alignment));
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  throw RunError(fmt::format("NVSHMEM's kernel did not start: {}; build with CMAKE_CUDA_ARCHITECTURES set for this GPU",
                             cudaGetErrorString(result)));
}

template <class Item>
class DeviceList {
 public:
  DeviceList() = default;
  DeviceList(Device& device, const std::vector<Item>& items) : count_(static_cast<int>(items.size())) {
    const auto bytes = std::as_bytes(std::span(items));
    memory_ = device.allocate(std::ssize(bytes));
    device.queue(Lane::main).copy_bytes(memory_.get(), bytes.data(), std::ssize(bytes));
  }

  [[nodiscard]] const Item* items() const { return as<Item>(memory_); }
  [[nodiscard]] int count() const { return count_; }

 private:
  Memory memory_;
  int count_ = 0;
};

/// Each piece has a signal of its own, to be set: adding to one would need atomics, which PCIe may lack.
class KernelPutLink final : public Link {
 public:
  KernelPutLink(const Site& site, const Mailbox& mailbox)
      : site_(site),
        turn_signals_(most_pieces * site.group.reduced<Index>(std::ssize(mailbox.routes), Reduce::max)),
        signals_(allocate_symmetric(site, (2 * turn_signals_ + 1) * Index{sizeof(std::uint64_t)})) {
    buffers.push_back(symmetric_buffers(site, mailbox));
    std::vector<Put> puts;
    std::vector<int> awaited;
    for (int number = 0; number < std::ssize(mailbox.routes); ++number) {
      const auto& [peer, out, in, peer_offset, peer_route] = mailbox.routes[number];
      const Index length = piece_bytes(out.bytes);
      for (int piece = 0; piece * length < out.bytes; ++piece) {
        const Index start = piece * length;
        puts.push_back({out.offset + start, peer_offset + start, std::min(length, out.bytes - start), peer.rank,
                        peer_route * most_pieces + piece});
      }
      for (int piece = 0; piece * piece_bytes(in.bytes) < in.bytes; ++piece) {
        awaited.push_back(number * most_pieces + piece);
      }
    }
    puts_ = {*site.devices[0], puts};
    awaited_ = {*site.devices[0], awaited};
  }

  void send(int turn) override {
    if (puts_.count() > 0) check(queue_puts(memory_of(turn), puts_.items(), puts_.count(), stream_of(site_)));
  }

  void receive(int turn) override {
    if (awaited_.count() > 0) check(queue_wait(memory_of(turn), awaited_.items(), awaited_.count(), stream_of(site_)));
  }

 private:
  /// Each turn has its own signals, so that a late one cannot overwrite the next exchange's.
  [[nodiscard]] Turn memory_of(int turn) const {
    auto* signals = as<std::uint64_t>(signals_);
    return {buffers[0].out.get(), buffers[0].inbox(turn), signals + turn * turn_signals_, signals + 2 * turn_signals_};
  }

  const Site& site_;
  Index turn_signals_;
  Memory signals_;
  DeviceList<Put> puts_;
  DeviceList<int> awaited_;
};

}  // namespace

std::unique_ptr<Link> connect_from_kernels(const Site& site, const Mailbox& mailbox) {
  return std::make_unique<KernelPutLink>(site, mailbox);
}

}  // namespace exastep::nvshmem
