#pragma once

#include "tools/import/source.hpp"

namespace exastep::comparing {

/// A record of `solve` or `jacobi` as a run with one row. Nothing for any other source.
std::optional<Run> solver_run(const Source& source);

}  // namespace exastep::comparing
