#include "time/planning/step_choice.hpp"

#include "equation/discretisation.hpp"

namespace exastep {
namespace {

/// How many explicit steps take as long as an implicit one.
double cost_of_implicit_step(const Problem& problem) {
  return steps_singly(problem) ? 50 : 400;  // Many explicit steps can share a pass over memory.
}

}  // namespace

StepPlan choose_steps(const Problem& problem, Precision precision, const std::vector<Signals>& data,
                      const StepLimits& limits, std::optional<Scheme> scheme, double most_explicit) {
  const TimeSpan& time = *problem.time;
  const StepPlanner planner(data, problem.output_times, time.end, 2 / limits.stable, time.start);
  const double tolerance = time.wanted_tolerance();
  double longest = default_share_of_limit * limits.monotone;
  double longest_implicit = HUGE_VAL;
  // Within so short a piece no mode decays, so the errors of many add up. These steps would do for any number.
  if (time.is_piece && time.end - time.start < limits.stable) {
    longest = std::min(longest, tolerance * limits.stable);
    longest_implicit = std::sqrt(tolerance) * limits.stable;
  }
  if (scheme) return planner.plan(*scheme, scheme == Scheme::implicit ? longest_implicit : longest, tolerance);
  const StepPlan forward = planner.plan(Scheme::forward_euler, longest, tolerance);
  // Stability often makes explicit steps far more exact than is asked. While the data stay as they are, a few dozen
  // implicit ones match that, so the choice costs no digits that the grid could give.
  const bool matches = !time.tolerance && data.empty() && precision == Precision::f64;
  const double matched = std::isfinite(forward.error) ? std::clamp(forward.error, 5e-5, tolerance) : 5e-5;
  const StepPlan implicit = planner.plan(Scheme::implicit, longest_implicit, matches ? matched : tolerance);
  return forward.steps() <= std::min(most_explicit, cost_of_implicit_step(problem) * implicit.steps()) ? forward
                                                                                                       : implicit;
}

StepPlan given_steps(const Problem& problem, Scheme scheme) {
  const TimeSpan& time = *problem.time;
  return {scheme,
          legs_through(scheme == Scheme::implicit ? problem.output_times : std::vector<double>(), time, *time.step)};
}

}  // namespace exastep
