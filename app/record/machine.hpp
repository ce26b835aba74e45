#pragma once

#include <optional>
#include <string>

#include "mpi/communicator.hpp"

namespace exastep {

struct Machine {
  std::optional<std::string> cpu;
  std::optional<std::string> gpu;
  std::optional<std::string> driver;
  std::string mpi;
  std::optional<std::string> container;
  std::optional<std::string> container_digest;
  int ranks = 1;
};

/// This rank's machine, without its GPU, which only the back end knows.
Machine describe_machine(const Communicator& group);

}  // namespace exastep
