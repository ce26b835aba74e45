#pragma once

#include "model/model.hpp"
#include "time/planning/step_choice.hpp"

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
  double min = 0;              ///< Like the next, of the starting field.
  double max = 0;

  /// Whether any constant can be added to a solution.
  [[nodiscard]] bool floats() const { return !any_held && !any_leak; }

  /// What residuals are relative to. With no right-hand side, the starting field's residual sets the scale.
  [[nodiscard]] double reference() const {
    if (right_hand_side > 0) return right_hand_side;
    return residual > 0 ? residual : 1;
  }
};

/// All but the norms are the same on any number of ranks and threads.
Inspection inspect(Model& model);

/// The limits that some of the nodes set, with the data that the model has now.
StepLimits step_limits(Model& model, const Box& nodes);

}  // namespace exastep
