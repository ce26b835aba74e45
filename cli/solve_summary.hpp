#pragma once

#include "app/run/solve.hpp"

namespace exastep::cli {

void print_solution(const Problem& problem, const Solution& solution, const Outputs& outputs);

}  // namespace exastep::cli
