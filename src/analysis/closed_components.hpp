#pragma once

#include "model/model.hpp"

namespace exastep {

/// The greatest imbalance of a component's sources and fluxes, as a share of their absolute sum, that sampling may have
/// left.
double most_imbalance(const Model& model);

/// Collective. A component that conductivity 0 cuts off from all Dirichlet nodes and sinks has a steady state only if
/// its sources and fluxes sum to 0. This takes an imbalance that sampling has left off the component's source, and
/// returns the greatest. Throws InputError for a larger one.
double balance_closed_components(Model& model);

/// Collective. The model's components, with `drains` set for the data that it has now.
Components& draining_components(Model& model);

/// Collective, after a steady solve by a method that moves such components freely. Adds to each the constant that gives
/// it the level that Jacobi sweeps leave: that of the starting field, as a mean weighted by what each node conducts. A
/// node with no conducting face is not touched. The halos are left current.
void level_closed_components(Model& model);

}  // namespace exastep
