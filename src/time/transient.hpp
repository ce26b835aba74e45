#pragma once

#include "analysis/outcome.hpp"
#include "model/checkpointer.hpp"

namespace exastep {

/// Called on every rank at each of the problem's output times, with the field, its halos and the data of that time.
using SnapshotTaker = std::function<void(double time)>;

/// Collective. Steps to the end time. A restart takes the snapshots that were not taken before its checkpoint.
Outcome solve_transient(Model& model, Checkpointer& checkpointer, const ProgressReport& progress,
                        const SnapshotTaker& take_snapshot);

/// Collective. Starts the model as explicit steps would, for a caller that only wants its sweeps.
void start_transient(Model& model);

}  // namespace exastep
