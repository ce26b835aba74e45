#pragma once

#include "analysis/outcome.hpp"
#include "model/checkpointer.hpp"
#include "time/rounding_error.hpp"
#include "time/time_stepper.hpp"

namespace exastep {

/// Called on every rank at each of the problem's output times, with the field, its halos and the data of that time.
using SnapshotTaker = std::function<void(double time)>;

/// Takes a model through time, in one piece or several. The steps of each are counted from 0.
class TransientSolver {
 public:
  /// The arguments must outlive it.
  TransientSolver(Model& model, Checkpointer& checkpointer)
      : model_(model), checkpointer_(checkpointer), rounding_(model) {}

  /// Collective. Steps from the start of the problem's time span to its end. A restart takes the snapshots that were
  /// not taken before its checkpoint. After an exception, the model's `time` is that of its field.
  Outcome solve(const ProgressReport& progress, const SnapshotTaker& take_snapshot);

  /// Collective. Comes after the model's data has changed. It keeps what implicit steps have set up, if that holds.
  void note_change(bool keeps_matrix);

 private:
  class Stepping;

  Model& model_;
  Checkpointer& checkpointer_;
  RoundingError rounding_;
  std::unique_ptr<TimeStepper> stepper_;
  bool is_implicit_ = false;  ///< Once steps have been, the source is stored, and they stay so.
};

inline Outcome solve_transient(Model& model, Checkpointer& checkpointer, const ProgressReport& progress,
                               const SnapshotTaker& take_snapshot) {
  return TransientSolver(model, checkpointer).solve(progress, take_snapshot);
}

/// Collective. Starts the model as explicit steps would, for a caller that only wants its sweeps.
void start_transient(Model& model);

}  // namespace exastep
