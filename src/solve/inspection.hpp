#pragma once

#include "solve/model.hpp"

namespace exastep {

/// What must be known of the equations before the first sweep. Norms and inflows are in the model's unit.
struct Inspection {
  double right_hand_side = 0;  ///< The norm of the residuals if every free node were 0.
  double residual = 0;         ///< The norm of the residuals of the starting field.
  double net_inflow = 0;       ///< Sources and fluxes, summed by each node's share of a cell.
  double gross_inflow = 0;     ///< The same without their signs.
  bool any_held = false;       ///< Some node is held, or conducts to a side that has a value.
  bool any_leak = false;
  bool any_insulator = false;  ///< Some node has conductivity 0.
  double stable_step = 0;      ///< No mode grows with time steps up to this.
  double monotone_step = 0;    ///< No new maximum or minimum appears with time steps up to this.
};

/// All but the norms are the same on any number of ranks and threads.
Inspection inspect(Model& model);

}  // namespace exastep
