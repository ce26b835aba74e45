#pragma once

#include "transport/transport.hpp"

namespace exastep {

/// This rank's arrays: all fields of its first part, then those of its second, and so on.
using Arrays = std::span<std::byte* const>;

/// Fills halos, corners included, from the parts that own their nodes. Every call is collective.
class Exchange {
 public:
  /// `layouts` has one entry for each of this rank's parts, in their order. The transport must outlive the exchange.
  Exchange(Transport& transport, const HaloSpec& spec, const std::vector<Layout>& layouts, bool through_self);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  /// Waits for the last exchange, whose buffers it frees.
  ~Exchange();

  /// Follows the work on the main queues. Until `end`, later work there may do anything to the owned nodes, but must
  /// leave the halos alone.
  void begin(Arrays arrays) const;

  /// Work put on the main queues after this sees the halos filled.
  void end(Arrays arrays);

  /// In place of `end`, when the arrays may be gone: takes the messages, so that no peer waits, and unpacks none.
  void discard();

  /// `begin` is `pack` and `send`; `end` is `receive` and `next_turn`. Only `next_turn` changes the exchange itself, so
  /// a graph can stand in for the others.
  void pack(Arrays arrays, Lane lane) const;
  void send(Lane packed_on) const;
  void receive(Arrays arrays) const;
  void next_turn() { turn_ = 1 - turn_; }

  [[nodiscard]] int turn() const { return turn_; }
  /// False if every device fills its own halos.
  [[nodiscard]] bool uses_transport() const { return link_ != nullptr; }

 private:
  /// Boxes to copy between two arrays, or between one and a device's buffer.
  struct Copies {
    int slot = 0;
    std::size_t to = 0;
    std::size_t from = 0;
    int word_bytes = 1;
    std::vector<BoxCopy> boxes;
  };

  Transport& transport_;
  const Site& site_;
  std::vector<Copies> direct_;
  std::vector<Copies> packed_;
  std::vector<Copies> unpacked_;
  std::unique_ptr<Link> link_;
  int turn_ = 0;
};

/// Begins and ends an exchange.
inline void complete(Exchange& exchange, Arrays arrays) {
  exchange.begin(arrays);
  exchange.end(arrays);
}

/// Moves nodes from some parts to others that overlap them. The arrays are first this rank's of `from`, and then of
/// `to`.
HaloSpec overlaps_of(const Decomposition& from, const Decomposition& to, int element_bytes);

}  // namespace exastep
