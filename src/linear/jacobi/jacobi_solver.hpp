#pragma once

#include "linear/linear_solver.hpp"

namespace exastep {

/// Starts the model with the damping and the scale of norms that suit what was found.
void start_sweeps(Model& model, const SystemProperties& found);

class JacobiSolver final : public LinearSolver {
 public:
  JacobiSolver(Model& model, Checkpointer& checkpointer, ProgressReport progress)
      : model_(model), checkpointer_(checkpointer), progress_(std::move(progress)) {}

  [[nodiscard]] const char* method() const override { return "jacobi"; }
  void solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) override;

 private:
  Model& model_;
  Checkpointer& checkpointer_;
  ProgressReport progress_;
};

}  // namespace exastep
