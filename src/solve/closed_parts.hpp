#pragma once

#include "solve/model.hpp"

namespace exastep {

/// Collective. Throws InputError if conductivity 0 cuts a part off from all that is held or leaks, and the sources and
/// fluxes in that part do not sum to 0: it has no steady state.
void check_closed_parts(Model& model);

}  // namespace exastep
