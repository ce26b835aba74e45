#pragma once

#include "linear/direct/separation.hpp"

namespace exastep::direct {

/// Collective. Empty where multigrid is to solve: it was asked for, or `auto` finds that the problem does not separate,
/// or that the direct method would be slower or not fit. Throws InputError if that was asked for, and cannot run.
std::optional<Separation> choose_separation(const Model& model);

}  // namespace exastep::direct
