#pragma once

#include "equation/problem.hpp"

namespace exastep {

/// Calls `visit(region, node)` for each node of a box and each fixed region that it lies in, later regions last.
/// An expression is sampled only where its bounds leave a doubt.
void for_each_fixed(const Problem& problem, const Box& box,
                    const std::function<void(std::size_t, const Point&)>& visit);

}  // namespace exastep
