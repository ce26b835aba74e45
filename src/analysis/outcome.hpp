#pragma once

#include <functional>

#include "app/run/checkpoints.hpp"
#include "analysis/statistics.hpp"

namespace exastep {

struct Progress {
  Index iterations = 0;
  std::optional<double> residual;  ///< Relative.
  std::optional<double> time;
  std::optional<double> iterations_left;  ///< An estimate.
};

/// Called on every rank, every few hundred sweeps at most.
using ProgressReport = std::function<void(const Progress&)>;

/// Residuals are measured at least this often, in sweeps.
constexpr Index longest_unwatched = 256;

/// For timing: measures a residual as seldom as a long solve does.
class Glance final : public Monitor {
 public:
  bool wants(Index sweep) override { return sweep % longest_unwatched == 0; }
  void observe(Index /*sweep*/, double /*norm*/) override {}
};

/// How a solve ended.
struct Outcome {
  std::string method;
  Survey survey;
  std::optional<std::string> shortfall;  ///< Why the goal was not reached, and the remedy.
  std::vector<std::string> warnings;
  std::optional<double> tolerance;
  std::optional<double> error_estimate;
  std::optional<double> residual;
  History residuals;
  std::optional<double> time;
  std::optional<double> time_step;
};

/// Called on every rank at each of the problem's output times, with the field, its halos and the data of that time.
using SnapshotTaker = std::function<void(double time)>;

/// For a residual that has stalled at the rounding of that precision.
std::string floor_remedy(Precision precision);

/// The shortfalls of a steady solve, after that many of `unit`: "sweeps" or "iterations".
std::string limit_reached_text(const Outcome& outcome, Index done, const char* unit);
std::string stalled_text(const Outcome& outcome, Index done, const char* unit, const std::string& remedy);

/// Each starts the engine as the solve of that name would, for a caller that only wants its sweeps.
void start_steady(Model& model);
void start_transient(Model& model);

/// Iterates, by the model's method, until the error meets the tolerance, stalls, or the limit is reached.
Outcome solve_steady(Model& model, Checkpoints& checkpoints, const ProgressReport& progress);

/// Steps to the end time. A restart takes the snapshots that were not taken before its checkpoint.
Outcome solve_transient(Model& model, Checkpoints& checkpoints, const ProgressReport& progress,
                        const SnapshotTaker& take_snapshot);

}  // namespace exastep
