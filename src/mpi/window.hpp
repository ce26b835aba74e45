#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "mpi/communicator.hpp"

namespace exastep {

/// Host memory that a fixed set of neighbouring ranks put into. Only neighbours synchronise, so each of them must list
/// this rank too. Making and destroying a window are collective.
class Window {
 public:
  /// Throws Unusable.
  Window(const Communicator& group, std::int64_t bytes, const std::vector<int>& neighbours);
  ~Window();

  [[nodiscard]] std::byte* memory() const;

  /// From here until `close`, the neighbours may write this rank's memory, and this rank may `put`.
  void open();
  void put(std::span<const std::byte> bytes, int to, std::int64_t offset);
  /// Returns when this rank's puts have left, and its neighbours' have arrived.
  void close();

 private:
  struct Native;
  std::unique_ptr<Native> native_;
};

}  // namespace exastep
