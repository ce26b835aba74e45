#pragma once

#include "linear/linear_solver.hpp"

namespace exastep {

/// Starts the model with the damping and the scale of norms that suit what was found.
void start_sweeps(Model& model, const SystemProperties& found);

class JacobiSolver final : public LinearSolver {
 public:
  using LinearSolver::LinearSolver;

  [[nodiscard]] const char* method() const override { return "jacobi"; }
  void solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) override;
};

}  // namespace exastep
