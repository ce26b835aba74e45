#pragma once

#include "model/model.hpp"

namespace exastep {

/// Throws InputError if an expression sets a region apart that lies between the nodes, and so would have no effect.
void check_regions(const Problem& problem);

/// Collective. Throws InputError if a side's transfer or flux meets only nodes of conductivity 0.
void check_sides_conduct(Model& model);

}  // namespace exastep
