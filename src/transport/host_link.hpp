#pragma once

#include "transport/transport.hpp"

namespace exastep {

/// What the MPI transports share: the host moves the parcels, once it knows that they are packed. On a CPU it knows at
/// once. On a GPU it waits for that only in `receive`, when the interior is already queued.
class HostLink : public Link {
 public:
  /// Allocates the devices' buffers.
  HostLink(const Site& site, std::vector<Mailbox> mailboxes);

  void send(int turn) final;
  void receive(int turn) final;

 protected:
  /// Host copies of a device's outbox and inbox.
  struct Stage {
    std::byte* out = nullptr;
    std::byte* in = nullptr;
  };

  /// Adds the stage of the next slot. The link has either one for each slot, or none.
  void add_stage(const Stage& stage) { stages_.push_back(stage); }

  /// Host memory that lasts as long as the link.
  std::byte* allocate_staging(int slot, Index bytes);

  /// Where MPI finds and leaves a slot's parcels: on its stage if it has one, otherwise on the device.
  [[nodiscard]] std::span<std::byte> outgoing(int slot, const Route& route) const;
  [[nodiscard]] std::span<std::byte> incoming(int slot, const Route& route) const;

  [[nodiscard]] const std::vector<Mailbox>& mailboxes() const { return mailboxes_; }

 private:
  virtual void start() = 0;
  virtual void finish() = 0;

  const Site& site_;
  std::vector<Mailbox> mailboxes_;
  std::vector<Memory> staging_;
  std::vector<Stage> stages_;
};

}  // namespace exastep
