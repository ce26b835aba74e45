#pragma once

#include "equation/problem.hpp"

namespace exastep {

/// The standard Jacobi benchmark as a Problem. Its array has `ny` rows, but the first and the last only repeat the
/// periodic images of others, so the grid has two fewer: row i of the array is y = i - 1.
///
/// `initial` is "zero", "random" or a .npy file. A size that is not given is the file's, or else 16384.
Problem jacobi_problem(std::optional<Index> nx, std::optional<Index> ny, const std::string& initial,
                       Precision precision);

/// The nodes of the benchmark's array.
inline Box jacobi_array(const Problem& problem) {
  return problem.grid.domain.box().with(1, -1, problem.grid.domain.points[1] + 1);
}

}  // namespace exastep
