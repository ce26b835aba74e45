#pragma once

#include "linear/linear_solver.hpp"

namespace exastep {

/// Multigrid's f32 would take a poorer conductor for an insulator, and the residual is too small there to tell.
constexpr double most_multigrid_contrast = 1e30;

/// Collective. Balances the sources where that is needed, and solves by the model's method to the problem's tolerance.
Outcome solve_steady(Model& model, Checkpointer& checkpointer, const ProgressReport& progress);

/// Collective. Starts the model as a solve by Jacobi would, for a caller that only wants its sweeps.
void start_steady(Model& model);

}  // namespace exastep
