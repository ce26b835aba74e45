#pragma once

#include "solve/model.hpp"

namespace exastep {

/// Collective. Throws InputError if conductivity 0 cuts a part off from all that is held or leaks, and the sources and
/// fluxes in that part do not sum to 0: it has no steady state.
void check_closed_parts(Model& model);

/// Collective, after a steady solve by a method that moves such parts freely. Adds to each the constant that gives it
/// the level that Jacobi sweeps leave: that of the starting field, as a mean weighted by what each node conducts.
/// A node with no conducting face is not touched. The halos are left current.
void level_closed_parts(Model& model);

}  // namespace exastep
