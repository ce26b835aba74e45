#pragma once

#include "analysis/outcome.hpp"

namespace exastep {

/// Collective. Empty unless the problem is steady, with two different uniform Dirichlet values on opposite sides, and
/// has nothing else that drives it. The fluxes are those of the outcome's statistics.
std::optional<Conduction> conduction_of(Model& model, const Outcome& outcome);

}  // namespace exastep
