#pragma once

#include "app/run/solve.hpp"

namespace exastep {

/// Collective. Solves each of two or more problems, which halve the spacing in turn. The outputs and the record are the
/// finest one's, and the record says how its figures converge, unless a solve fell short.
Solution solve_refined(const Communicator& group, const std::vector<Problem>& problems, const RunSettings& settings,
                       const Outputs& outputs, const Listener& listener);

}  // namespace exastep
