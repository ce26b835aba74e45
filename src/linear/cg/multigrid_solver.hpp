#pragma once

#include "linear/cg/preconditioned_solver.hpp"
#include "linear/linear_solver.hpp"

namespace exastep {

/// Conjugate gradients with a multigrid cycle. The first solve builds the levels.
class MultigridSolver final : public LinearSolver {
 public:
  using LinearSolver::LinearSolver;

  [[nodiscard]] const char* method() const override { return "multigrid"; }
  void solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) override;
  bool renew(const Conductances& conductances) override;

 private:
  std::optional<multigrid::PreconditionedSolver> solver_;
};

/// The remedy for a solve that multigrid's own levels were too weak for.
std::string slow_levels_remedy(bool lacked_room);

}  // namespace exastep
