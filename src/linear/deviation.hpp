#pragma once

namespace exastep {

/// The sizes of an error, or of a change in the field.
struct Deviation {
  double field = 0;   ///< The greatest at any node.
  double flux = 0;    ///< A bound on that of all fluxes together, in the unit of the model's equations.
  double energy = 0;  ///< The root of what it dissipates, in that unit.
};

}  // namespace exastep
