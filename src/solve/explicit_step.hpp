#pragma once

#include "solve/model.hpp"

namespace exastep {

/// At the limit itself, the checkerboard mode would never decay.
constexpr double default_share_of_limit = 0.9;

/// Collective. The step that the problem gives, or a stable one. Throws InputError for one that is unstable.
double longest_explicit_step(Model& model);

/// Collective. The step is chosen from samples of a transfer that changes, and those can miss a narrow peak. This
/// throws InputError if the step is unstable with the data that the model has now, which is that of `time`.
void check_changed_transfer(Model& model, double step, double time);

}  // namespace exastep
