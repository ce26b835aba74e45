#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "mpi/communicator.hpp"

namespace exastep {

/// Sends and receives of any length that are set up once and run many times. Between two ranks, the n-th send meets
/// the n-th receive. The buffers must outlive the set.
class MessageSet {
 public:
  explicit MessageSet(Communicator group);
  ~MessageSet();

  void add_send(std::span<const std::byte> bytes, int to);
  void add_receive(std::span<std::byte> bytes, int from);

  void start();
  void wait();

 private:
  struct Requests;
  Communicator group_;
  std::unique_ptr<Requests> requests_;
};

}  // namespace exastep
