// `nvshmem-device`: each block of a kernel puts a piece of a message and signals its receiver. There is no barrier.
#include "transport/nvshmem/kernels.hpp"
#include "transport/nvshmem/links.hpp"

namespace exastep::nvshmem {
namespace {

constexpr int most_pieces = 16;
constexpr Index least_piece_bytes = Index{1} << 15;

Index piece_bytes(Index message_bytes) {
  return std::max(least_piece_bytes, round_up(divide_up(message_bytes, most_pieces), message_alignment));
}

/// Each piece has a signal of its own, to be set: adding to one would need atomics, which PCIe may lack.
class KernelPutLink final : public Link {
 public:
  KernelPutLink(const Site& site, const BufferPlan& plan)
      : site_(site),
        turn_signals_(most_pieces * site.group.reduced<Index>(std::ssize(plan.routes), Reduce::max)),
        signals_(allocate_symmetric(site, (2 * turn_signals_ + 1) * Index{sizeof(std::uint64_t)})) {
    buffers.push_back(symmetric_buffers(site, plan));
    for (int number = 0; number < std::ssize(plan.routes); ++number) {
      const auto& [peer, out, in, peer_offset, peer_route] = plan.routes[number];
      const Index length = piece_bytes(out.bytes);
      for (int piece = 0; piece * length < out.bytes; ++piece) {
        const Index start = piece * length;
        puts_.push_back({out.offset + start, peer_offset + start, std::min(length, out.bytes - start), peer.rank,
                         peer_route * most_pieces + piece});
      }
      for (int piece = 0; piece * piece_bytes(in.bytes) < in.bytes; ++piece) {
        awaited_.push_back(number * most_pieces + piece);
      }
    }
    device_puts_ = site.devices[0]->upload(std::as_bytes(std::span(puts_)));
    device_awaited_ = site.devices[0]->upload(std::as_bytes(std::span(awaited_)));
  }

  void send(int turn) override {
    if (puts_.empty()) return;
    check_launch(queue_puts(memory_of(turn), as<Put>(device_puts_), static_cast<int>(puts_.size()), stream_of(site_)));
  }

  void receive(int turn) override {
    if (awaited_.empty()) return;
    check_launch(
        queue_wait(memory_of(turn), as<int>(device_awaited_), static_cast<int>(awaited_.size()), stream_of(site_)));
  }

 private:
  /// Each turn has its own signals, so that a late one cannot overwrite the next exchange's.
  [[nodiscard]] Turn memory_of(int turn) const {
    auto* signals = as<std::uint64_t>(signals_);
    return {buffers[0].out.get(), buffers[0].receive_buffer(turn), signals + turn * turn_signals_,
            signals + 2 * turn_signals_};
  }

  const Site& site_;
  Index turn_signals_;
  Memory signals_;
  std::vector<Put> puts_;
  std::vector<int> awaited_;
  Memory device_puts_;
  Memory device_awaited_;
};

}  // namespace

std::unique_ptr<Link> connect_from_kernels(const Site& site, const BufferPlan& plan) {
  return std::make_unique<KernelPutLink>(site, plan);
}

}  // namespace exastep::nvshmem
