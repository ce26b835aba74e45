#pragma once

#include "app/problem/toml_entry.hpp"
#include "equation/problem.hpp"

namespace exastep {

/// Gives a problem that has its grid the taps and the time span of a [stencil] table.
void read_stencil(const Entry& entry, Problem& problem);

/// Refuses what else the file says that has no meaning for a stencil.
void check_beside_stencil(const Section& root, const Problem& problem);

}  // namespace exastep
