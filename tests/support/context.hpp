#pragma once

#include <string>

#include "mpi/communicator.hpp"

namespace exastep::test {

/// The ranks and the back end that this test program was started for.
struct Context {
  Communicator world;
  std::string backend;
};

Context& context();

}  // namespace exastep::test
