#pragma once

#include "app/run/effective.hpp"

namespace exastep::cli {

void print_solution(const Problem& problem, const Solution& solution, const Outputs& outputs);
void print_effective(const EffectiveProperties& found, const Outputs& outputs);

}  // namespace exastep::cli
