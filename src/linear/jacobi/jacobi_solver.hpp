#pragma once

#include "analysis/system_properties.hpp"
#include "analysis/outcome.hpp"

namespace exastep {

/// Starts the engine with the damping and the scale of norms that suit what was found.
void start_sweeps(Model& model, const Inspection& found);

/// Sweeps until the error meets the outcome's tolerance, stalls, or the limit is reached. Fills in the survey, the
/// residuals and any shortfall.
void iterate_jacobi(Model& model, const Inspection& found, Checkpoints& checkpoints, const ProgressReport& progress,
                    Outcome& outcome);

}  // namespace exastep
