#pragma once

#include "base/error.hpp"
#include "exastep/solver.hpp"

namespace exastep {

/// Whatever the work throws leaves as a SolverError.
template <class Work>
decltype(auto) with_public_errors(Work work) {
  try {
    return work();
  } catch (const SolverError&) {
    throw;
  } catch (const std::exception& thrown) {
    const Error error = as_error(thrown);
    throw SolverError(static_cast<SolverError::Status>(error.status()), error.what());
  }
}

}  // namespace exastep
