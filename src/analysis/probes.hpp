#pragma once

#include "analysis/figures.hpp"
#include "model/model.hpp"

namespace exastep {

/// Collective. Interpolates linearly between the nodes around each probe, or a cell's centre and the side.
NamedValues read_probes(Model& model);

}  // namespace exastep
