#pragma once

#include "backend/device.hpp"
#include "mpi/communicator.hpp"
#include "transport/routes.hpp"

namespace exastep {

/// The ranks that a transport joins, and this rank's devices, by slot. Every rank has at least one.
struct Site {
  Communicator group;
  std::vector<Device*> devices;
  bool on_gpu = false;
  bool peer_access = true;  ///< Whether one process's GPUs may copy to one another directly.

  Site(Communicator ranks, const Devices& own);

  [[nodiscard]] int slots() const { return static_cast<int>(devices.size()); }
  [[nodiscard]] Queue& urgent(int slot) const { return devices[slot]->queue(Lane::urgent); }
};

/// A device's send and receive buffers, in memory that its kernels reach.
///
/// Exchanges take turns 0 and 1. A link whose senders write to the receive buffer unasked keeps one for each turn, and
/// so needs no word that it is free: a peer sends for the same turn again only after it has received the exchange
/// between, which this device sent after it had unpacked.
struct Buffers {
  Memory out;
  Memory in;
  Index turn_offset = 0;

  [[nodiscard]] std::byte* receive_buffer(int turn) const { return in.get() + turn * turn_offset; }
};

/// Carries the messages of one exchange, again and again. Its calls, and its end, are collective.
class Link {
 public:
  virtual ~Link() = default;

  /// The send buffers are full once the work now on the urgent queues is done. This waits for no GPU.
  virtual void send(int turn) = 0;

  /// Work put on the urgent queues after this finds the receive buffers full, and the send buffers free.
  virtual void receive(int turn) = 0;

  /// By slot. A link fills them in when it is made.
  std::vector<Buffers> buffers;
};

/// Combines an array of every device of every rank, element by element, again and again.
class Reduction {
 public:
  virtual ~Reduction() = default;

  /// Staging memory. It holds zeros at first, and after each `end`.
  [[nodiscard]] virtual double* terms(int slot) = 0;

  /// Takes the terms as the work now on the main queues leaves them. Later work there does not wait for it.
  virtual void begin() = 0;
  virtual std::vector<double> end() = 0;
};

/// One way for devices to talk. It outlives its links and reductions. Every call but the accessors is collective.
class Transport {
 public:
  explicit Transport(Site site) : site_(std::move(site)) {}
  virtual ~Transport() = default;

  [[nodiscard]] const Site& site() const { return site_; }

  /// Whether its links only queue work, the same for each turn, so that a graph can replay them.
  [[nodiscard]] virtual bool can_be_captured() const { return false; }

  /// `plans` has one entry for each slot.
  virtual std::unique_ptr<Link> connect(const std::vector<BufferPlan>& plans) = 0;

  /// By default, the host reduces through MPI.
  virtual std::unique_ptr<Reduction> make_reduction(Index count, Reduce how);

  /// Waits for work that may include the transport's, and throws if the transport fails meanwhile. Not collective.
  virtual void wait(const Marker& marker) { marker.wait(); }

  /// After a failure, ends work that waits for other ranks, so that memory can be freed. Graphs must be gone by then.
  /// Not collective.
  virtual void abandon() noexcept {}

 private:
  Site site_;
};

/// A transport that is no more than its links.
template <class OwnLink, bool Capturable = false>
class PlainTransport final : public Transport {
 public:
  using Transport::Transport;
  [[nodiscard]] bool can_be_captured() const override { return Capturable; }
  std::unique_ptr<Link> connect(const std::vector<BufferPlan>& plans) override {
    return std::make_unique<OwnLink>(site(), plans);
  }
};

/// The entry point of a transport's module. It is collective.
struct TransportEntry {
  std::unique_ptr<Transport> (*open)(const std::string& name, const Site& site);
  std::string (*version)();  ///< Of the library. Not collective.
};

/// Collective. The largest send or receive buffer of any device, for buffers that must be alike everywhere.
Index largest_buffer(const Communicator& group, const std::vector<BufferPlan>& plans);

}  // namespace exastep
