#pragma once

#include "backend/direct/fresh_steps.hpp"
#include "linear/linear_solver.hpp"

namespace exastep {

/// Multigrid's f32 would take a poorer conductor for an insulator, and the residual is too small there to tell.
constexpr double most_multigrid_contrast = 1e30;

/// Solves a model's steady equations from its field, as often as is asked. It chooses the method, and keeps what that
/// has set up. Every call is collective.
class SteadySolver {
 public:
  /// The arguments must outlive it.
  SteadySolver(Model& model, Checkpointer& checkpointer, ProgressReport progress)
      : model_(model),
        checkpointer_(checkpointer),
        progress_(std::move(progress)),
        prefers_multigrid_(model.uses_multigrid) {}

  /// Throws InputError if there is no steady state.
  Outcome solve();
  /// Whether that may leave the source changed, to balance it.
  [[nodiscard]] bool may_shift_source();

  // As in DirectSolver.
  [[nodiscard]] bool needs_no_guess();
  bool solve_afresh(const direct::FreshSolve& arrays, Outcome& outcome);

  void note_new_matrix() { conductances_.reset(); }
  /// For another signature, or arrays that have overflowed.
  void start_over() {
    solver_.reset();
    note_new_matrix();
  }

 private:
  /// Brings the solver up to date.
  Outcome begin();

  Model& model_;
  Checkpointer& checkpointer_;
  ProgressReport progress_;
  bool prefers_multigrid_;
  std::optional<Conductances> conductances_;  ///< Empty until the solver has the model's matrix.
  std::optional<std::string> warning_;
  std::unique_ptr<LinearSolver> solver_;
};

inline Outcome solve_steady(Model& model, Checkpointer& checkpointer, const ProgressReport& progress) {
  return SteadySolver(model, checkpointer, progress).solve();
}

/// Collective. Starts the model as a solve by Jacobi would, for a caller that only wants its sweeps.
void start_steady(Model& model);

}  // namespace exastep
