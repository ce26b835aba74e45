#pragma once

#include "solve/solve.hpp"

namespace exastep::cli {

void print_summary(const Problem& problem, const Solution& solution, const Outputs& outputs);

}  // namespace exastep::cli
