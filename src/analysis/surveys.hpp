#pragma once

#include "model/model.hpp"

namespace exastep {

/// Collective. What this rank's devices find at its part of `nodes`. `digit` is the unit of a loss.
Survey survey_of(Model& model, Goal goal, const Box& nodes, double digit = 0);

/// Collective. The root of the sum over all ranks.
double norm_of(const Squares<double>& squares, const Communicator& group);

}  // namespace exastep
