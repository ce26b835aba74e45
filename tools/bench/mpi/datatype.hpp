#pragma once

#include "mpi/mpi_call.hpp"
#include "tools/bench/payload/number_type.hpp"

namespace exastep::bench {

/// For one of `mpi_types`. The standard allows no arithmetic on MPI_CHAR, so its signed twin stands in for it.
inline MPI_Datatype datatype_of(const NumberType& type) {
  if (type.exponent_bits > 0) return MPI_FLOAT;
  return type.bytes == 1 ? MPI_SIGNED_CHAR : MPI_INT;
}

}  // namespace exastep::bench
