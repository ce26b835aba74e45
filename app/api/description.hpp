#pragma once

#include "exastep/solver.hpp"

namespace exastep {

/// Its keys as the tables of embed::Request. Throws InputError.
std::string tables_of(const ProblemDescription& problem);

}  // namespace exastep
