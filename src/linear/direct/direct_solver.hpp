#pragma once

#include "linear/direct/corrector.hpp"
#include "linear/linear_solver.hpp"

namespace exastep {

/// Corrects the field until its residual, or the last correction, vouches for it. Mostly one correction does.
class DirectSolver final : public LinearSolver {
 public:
  DirectSolver(Model& model, direct::Separation separation, Checkpointer& checkpointer, ProgressReport progress)
      : LinearSolver(model, checkpointer, std::move(progress)), separation_(std::move(separation)) {}

  [[nodiscard]] const char* method() const override { return "direct"; }
  void solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) override;
  bool renew(const Conductances& conductances) override;

  /// Whether it may `solve_afresh`.
  [[nodiscard]] bool needs_no_guess() const;
  /// Collective. The model has started, and each rank has one block at most. Returns whether the outcome meets the
  /// criterion. If not, `solve` may follow, unless its integral is NaN: a source was then not finite.
  bool solve_afresh(const direct::FreshSolve& arrays, const Conductances& conductances, Outcome& outcome);

 private:
  void prepare(bool opens);
  /// Returns the size of the greatest correction.
  double iterate(bool is_first);
  void judge(double correction, const Criterion& criterion, Outcome& outcome);

  direct::Separation separation_;
  std::optional<direct::Corrector> corrector_;
  bool is_opened_ = false;  ///< The corrector is.
};

}  // namespace exastep
