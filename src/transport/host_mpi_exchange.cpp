#include "transport/host_mpi_exchange.hpp"

#include <map>

#include "comm/messages.hpp"
#include "grid/halo_plan.hpp"

namespace exastep {
namespace {

/// One local part's copies. All parts share the outbox and the inbox.
struct Copies {
  Device* device = nullptr;
  std::vector<BoxCopy> wrapped;  ///< From the part to itself, round a periodic axis.
  std::vector<BoxCopy> packed;
  std::vector<BoxCopy> unpacked;
};

/// What goes to one rank or comes from it, as a range of elements in the outbox or the inbox.
struct Parcel {
  std::vector<Transfer> transfers;
  Index first = 0;
  Index length = 0;
};

using Parcels = std::map<int, Parcel>;

/// Lays parcels end to end, and calls `place(transfer, layout)` for each transfer. Returns their whole length.
template <class Place>
Index lay_out(Parcels& parcels, Place place) {
  Index end = 0;
  for (auto& [rank, parcel] : parcels) {
    parcel.first = end;
    for (const Transfer& transfer : parcel.transfers) {
      Layout layout = Layout::dense(transfer.from);
      layout.origin += end;
      place(transfer, layout);
      end += transfer.from.cells();
    }
    parcel.length = end - parcel.first;
  }
  return end;
}

class HostMpiExchange final : public Exchange {
 public:
  explicit HostMpiExchange(const ExchangeSetup& setup) : element_bytes_(setup.element_bytes), messages_(setup.group) {
    std::map<std::size_t, std::size_t> local_of;
    for (const LocalPart& local : setup.local) {
      local_of[local.part] = copies_.size();
      copies_.emplace_back().device = local.device;
    }
    const auto copies_of = [&](std::size_t part) -> Copies& { return copies_[local_of.at(part)]; };
    const auto layout_of = [&](std::size_t part) { return setup.local[local_of.at(part)].layout; };

    const int rank = setup.group.rank();
    Parcels sent;
    Parcels received;
    for (const Transfer& transfer : plan_halos(setup.domain, setup.parts, setup.depth, rank)) {
      const int from = setup.parts[transfer.from_part].rank;
      const int to = setup.parts[transfer.to_part].rank;
      if (transfer.from_part == transfer.to_part) {
        const Layout layout = layout_of(transfer.to_part);
        copies_of(transfer.to_part).wrapped.push_back(BoxCopy::between(layout, transfer.to.lo, layout, transfer.from));
        continue;
      }
      if (from == rank) sent[to].transfers.push_back(transfer);
      if (to == rank) received[from].transfers.push_back(transfer);
    }

    const Index out_length = lay_out(sent, [&](const Transfer& transfer, const Layout& outbox) {
      const Layout array = layout_of(transfer.from_part);
      copies_of(transfer.from_part).packed.push_back(BoxCopy::between(outbox, transfer.from.lo, array, transfer.from));
    });
    const Index in_length = lay_out(received, [&](const Transfer& transfer, const Layout& inbox) {
      const Layout array = layout_of(transfer.to_part);
      copies_of(transfer.to_part).unpacked.push_back(BoxCopy::between(array, transfer.to.lo, inbox, transfer.from));
    });
    if (out_length + in_length == 0) return;
    outbox_ = copies_.front().device->allocate_staging(out_length * element_bytes_);
    inbox_ = copies_.front().device->allocate_staging(in_length * element_bytes_);
    connect(sent, received, rank);
  }

  void begin(std::span<std::byte* const> arrays) override {
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      copies_[i].device->copy(outbox_.get(), arrays[i], copies_[i].packed, element_bytes_);
      copies_[i].device->copy(arrays[i], arrays[i], copies_[i].wrapped, element_bytes_);
    }
    if (!outbox_) return;
    // This also waits for the last exchange's unpacking, before the inbox fills again.
    for (const Copies& copies : copies_) copies.device->wait();
    messages_.start();
    std::copy(own_sent_.begin(), own_sent_.end(), own_received_.begin());
  }

  void end(std::span<std::byte* const> arrays) override {
    messages_.wait();
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      copies_[i].device->copy(arrays[i], inbox_.get(), copies_[i].unpacked, element_bytes_);
    }
  }

 private:
  void connect(const Parcels& sent, const Parcels& received, int rank) {
    const auto bytes_in = [&](const Memory& box, const Parcel& parcel) {
      return std::span(box.get() + parcel.first * element_bytes_, parcel.length * element_bytes_);
    };
    for (const auto& [peer, parcel] : received) {
      if (peer != rank) messages_.add_receive(bytes_in(inbox_, parcel), peer);
    }
    for (const auto& [peer, parcel] : sent) {
      if (peer != rank) messages_.add_send(bytes_in(outbox_, parcel), peer);
    }
    if (sent.contains(rank)) {
      own_sent_ = bytes_in(outbox_, sent.at(rank));
      own_received_ = bytes_in(inbox_, received.at(rank));
    }
  }

  int element_bytes_;
  std::vector<Copies> copies_;
  Memory outbox_;
  Memory inbox_;
  std::span<std::byte> own_sent_;  ///< Between this rank's own parts.
  std::span<std::byte> own_received_;
  MessageSet messages_;
};

}  // namespace

std::unique_ptr<Exchange> make_host_mpi_exchange(const ExchangeSetup& setup) {
  return std::make_unique<HostMpiExchange>(setup);
}

}  // namespace exastep
