#pragma once

#include "model/model.hpp"
#include "time/planning/step_choice.hpp"

namespace exastep {

/// Collective. The steps that the problem gives, or those that meet its tolerance. A restart passes the scheme that
/// began its run. Throws InputError for an explicit step that is unstable.
StepPlan plan_steps(Model& model, std::optional<Scheme> begun_with);

/// Collective. A given step is checked against samples of a transfer that changes, and those can miss a narrow peak.
/// This throws InputError if the step is unstable with the data that the model has now, which is that of `time`.
void check_changed_transfer(Model& model, double step, double time);

/// Collective. Whether that check is sure to pass for the schedule's steps from `first` up to `end`, which are equally
/// long. Not for a problem that `steps_singly`. It leaves the model at any time.
bool are_all_stable(Model& model, const Schedule& schedule, Index first, Index end);

}  // namespace exastep
