#include <fmt/format.h>

#include <cmath>

#include "solve/inspection.hpp"
#include "solve/outcome.hpp"

namespace exastep {
namespace {

/// At the limit itself, the checkerboard mode would never decay.
constexpr double default_share_of_limit = 0.9;

constexpr double most_steps = 1e15;

/// Measures a step now and then, only to learn how far the device has come.
class Clock final : public ResumableMonitor {
 public:
  Clock(double step, Index steps, ProgressReport progress)
      : step_(step), steps_(steps), progress_(std::move(progress)) {}

  bool wants(Index step) override { return step % longest_unwatched == 0; }

  void observe(Index done, double /*norm*/) override {
    if (progress_)
      progress_({done, std::nullopt, static_cast<double>(done) * step_, static_cast<double>(steps_ - done)});
  }

 private:
  double step_;
  Index steps_;
  ProgressReport progress_;
};

Index count_steps(const TimeSpan& time, const Inspection& found, Precision precision) {
  // The limit comes from rounded coefficients, and must not refuse the exact one or the digits printed here.
  if (time.step && std::min(*time.step, time.end) > found.stable_step * (1 + 16 * epsilon_of(precision) + 1e-9)) {
    time.step_place.refuse(fmt::format("{:g} is unstable; the limit is {:.10g}, so give a smaller step or leave it out",
                                       *time.step, found.stable_step));
  }
  const double longest = time.step.value_or(default_share_of_limit * found.monotone_step);
  // An end of 0.3 is three steps of 0.1, though the quotient may round to more.
  const double steps = std::ceil(time.end / longest * (1 - 4 * epsilon_of(Precision::f64)));
  if (steps > most_steps) {
    time.end_place.refuse(
        fmt::format("this needs {:.3g} steps of {:.3g}, and the most is {:g}; shorten the time or coarsen the grid",
                    steps, longest, most_steps));
  }
  return time.end == 0 ? 0 : std::max<Index>(1, static_cast<Index>(steps));
}

/// Returns the number of steps to the end, and their length.
std::pair<Index, double> start(Model& model) {
  const TimeSpan& time = *model.problem.time;
  const Index needed = count_steps(time, inspect(model), model.engine.precision());
  const double step = needed == 0 ? 0 : time.end / static_cast<double>(needed);
  model.start_stepping(step);
  return {needed, step};
}

}  // namespace

void start_transient(Model& model) { start(model); }

Outcome solve_transient(Model& model, Checkpoints& checkpoints, const ProgressReport& progress,
                        const SnapshotTaker& /*take_snapshot*/) {
  const TimeSpan& time = *model.problem.time;
  const auto [needed, step] = start(model);
  const Index steps = std::min(needed, model.problem.max_iterations.value_or(needed));
  Clock clock(step, steps, progress);
  checkpoints.attach(model, step, steps, clock);
  checkpoints.run(steps);

  Outcome outcome;
  outcome.method = "explicit";
  outcome.survey = survey(model);
  outcome.time = steps == needed ? time.end : static_cast<double>(steps) * step;
  if (needed > 0) outcome.time_step = step;
  if (!std::isfinite(outcome.survey.integral)) {
    outcome.shortfall = fmt::format("the field overflowed {}; choose other units", name_of(model.engine.precision()));
  } else if (steps < needed) {
    outcome.shortfall = fmt::format("stopped at time {:g} of {:g}, after {} of {} steps; raise solver.max_iterations",
                                    *outcome.time, time.end, steps, needed);
  }
  return outcome;
}

}  // namespace exastep
