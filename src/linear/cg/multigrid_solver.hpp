#pragma once

#include "analysis/system_properties.hpp"
#include "analysis/outcome.hpp"

namespace exastep {

/// Iterates until the error meets the outcome's tolerance, stalls, or the limit is reached. Fills
/// in the survey, the residuals and any shortfall.
void iterate_multigrid(Model& model, const Inspection& found, Checkpoints& checkpoints, const ProgressReport& progress,
                       Outcome& outcome);

/// The remedy for a solve that multigrid's own levels were too weak for.
std::string slow_levels_remedy(bool lacked_room);

}  // namespace exastep
