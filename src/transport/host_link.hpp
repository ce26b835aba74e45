#pragma once

#include "transport/transport.hpp"

namespace exastep {

/// What the MPI transports share: the host moves the messages, once it knows that they are packed. On a CPU it knows at
/// once. On a GPU it waits for that only in `receive`, when the interior is already queued.
class HostLink : public Link {
 public:
  /// Allocates the devices' buffers.
  HostLink(const Site& site, std::vector<BufferPlan> plans);

  void send(int turn) final;
  void receive(int turn) final;

 protected:
  /// Collective. Gives each slot copies of its buffers in host memory. `receive_stage(slot)` provides one of the two.
  void add_stages(const std::function<std::byte*(int)>& receive_stage);

  /// Host memory that lasts as long as the link.
  std::byte* allocate_staging(int slot, Index bytes);

  /// Where MPI finds and leaves a slot's messages: on its stage if it has one, otherwise on the device.
  [[nodiscard]] std::span<std::byte> outgoing(int slot, const Route& route) const;
  [[nodiscard]] std::span<std::byte> incoming(int slot, const Route& route) const;

  [[nodiscard]] const std::vector<BufferPlan>& plans() const { return plans_; }

 private:
  struct Stage {
    std::byte* out = nullptr;
    std::byte* in = nullptr;
  };

  virtual void start() = 0;
  virtual void finish() = 0;

  const Site& site_;
  std::vector<BufferPlan> plans_;
  std::vector<Memory> staging_;
  std::vector<Stage> stages_;  ///< One for each slot, or none.
};

}  // namespace exastep
