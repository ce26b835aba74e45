#pragma once

#include "analysis/outcome.hpp"

namespace exastep {

/// Collective. Whether a conducting path joins the two sides across an axis.
bool is_connected(Model& model, int axis);

/// Collective. What follows from an effective conductivity, which is 0 if there is no path.
Conduction conduction_along(Model& model, int axis, double effective_conductivity);

/// Collective. Empty unless the problem is steady, with two different uniform Dirichlet values on opposite sides, and
/// has nothing else that drives it. The fluxes are those of the outcome's statistics.
std::optional<Conduction> conduction_of(Model& model, const Outcome& outcome);

}  // namespace exastep
