#pragma once

#include "analysis/outcome.hpp"
#include "analysis/system_properties.hpp"
#include "linear/criterion.hpp"
#include "model/checkpointer.hpp"

namespace exastep {

/// Solves a model's steady equations in place, from the field as it stands.
class LinearSolver {
 public:
  LinearSolver(Model& model, Checkpointer& checkpointer, ProgressReport progress)
      : model_(model), checkpointer_(checkpointer), progress_(std::move(progress)) {}
  virtual ~LinearSolver() = default;

  /// As in the record.
  [[nodiscard]] virtual const char* method() const = 0;

  /// Collective. Iterates until the criterion is met, the error stalls, or the criterion's limit is reached. Fills in
  /// the statistics, the residuals and any shortfall. It may come again, with another field or criterion, and then
  /// keeps what it has set up. `found` is of the field as it stands.
  virtual void solve(const SystemProperties& found, const Criterion& criterion, Outcome& outcome) = 0;

  /// Collective. Comes after the matrix has changed, but not its signature, and the model has started. Returns false if
  /// another solver must be made.
  virtual bool renew(const Conductances& /*conductances*/) { return false; }

 protected:
  /// For a method that starts afresh from the field of a checkpoint, which so keeps only the residuals beside it.
  void attach_checkpoints(const Criterion& criterion, History& residuals) {
    checkpointer_.attach(model_, std::nullopt, criterion.limit, [&](SavedState& state) {
      state.keep("history_iterations", residuals.iterations);
      state.keep("history_values", residuals.values);
    });
  }

  Model& model_;
  Checkpointer& checkpointer_;
  ProgressReport progress_;
};

/// Collective. The arguments must outlive it. Throws InputError for a method that was asked for and does not apply.
std::unique_ptr<LinearSolver> make_linear_solver(Model& model, Checkpointer& checkpointer,
                                                 const ProgressReport& progress);

}  // namespace exastep
