#pragma once

#include "analysis/outcome.hpp"
#include "base/saved_state.hpp"

namespace exastep {

/// Follows the residuals that the sweeps themselves report, and stops the model when they call for a closer look.
class Convergence final : public Monitor {
 public:
  /// Checkpoints store these as numbers: add new ones at the end.
  enum class Verdict {
    running,
    reached,     ///< The target, as far as the run's own precision can tell.
    no_new_low,  ///< In the last third of the run. That may pass: the 2-norm need not fall all the time.
    stalled,     ///< Level for the last third of the run, or without a new low for far longer.
    overflowed,
  };

  /// Residuals are divided by `reference`. `target` is the first of those to stop at. Nothing counts as a stall before
  /// `patience` sweeps.
  Convergence(double reference, double tolerance, double target, Index patience, std::optional<Index> limit,
              ProgressReport progress);

  bool wants(Index sweep) override;
  void observe(Index iteration, double norm) override;
  [[nodiscard]] bool says_stop() const override { return verdict_ != Verdict::running; }

  /// A restart with another tolerance takes a closer look at once.
  void keep(SavedState& state);

  [[nodiscard]] Verdict verdict() const { return verdict_; }
  [[nodiscard]] double latest() const { return latest_; }
  /// Evenly thinned to a few hundred entries.
  [[nodiscard]] const History& history() const { return history_; }

  /// The true residual at the closer look before this one, if there was one.
  [[nodiscard]] double last_surveyed() const { return last_checked_; }

  /// Goes on after a closer look that found this residual.
  void resume(double target, double checked);

 private:
  void remember(Index iteration);
  Verdict review(Index iteration);

  double reference_;
  double tolerance_;
  double target_;
  double last_checked_ = HUGE_VAL;
  std::optional<Index> limit_;
  ProgressReport progress_;
  Verdict verdict_ = Verdict::running;

  double latest_ = HUGE_VAL;
  Index latest_iteration_ = 0;
  Index next_measured_ = 0;
  Index gap_ = 0;

  Index next_review_;
  double window_low_ = HUGE_VAL;  ///< Since the last review.
  double last_window_low_ = HUGE_VAL;
  double lowest_ = HUGE_VAL;
  int reviews_without_low_ = 0;

  History history_;
  Index history_spacing_ = 1;
};

}  // namespace exastep
