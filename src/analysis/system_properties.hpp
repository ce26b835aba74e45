#pragma once

#include "model/model.hpp"

namespace exastep {

/// What must be known of the equations before the first sweep. Norms and sources are in the model's unit.
struct SystemProperties {
  double right_hand_side = 0;  ///< The norm of the residuals if every free node were 0.
  double residual = 0;         ///< The norm of the residuals of the starting field.
  double net_source = 0;       ///< Sources and fluxes, summed by each node's share of a cell.
  double gross_source = 0;     ///< The same without their signs.
  bool any_dirichlet = false;  ///< Some node has a given value, or conducts to a side that has a value.
  bool any_sink = false;
  bool any_insulator = false;  ///< Some node has conductivity 0.
  double min = 0;              ///< With `max`, of the starting field.
  double max = 0;

  /// Whether any constant can be added to a solution.
  [[nodiscard]] bool is_singular() const { return !any_dirichlet && !any_sink; }

  /// What residuals are relative to. With no right-hand side, the starting field's residual sets the scale.
  [[nodiscard]] double reference() const {
    if (right_hand_side > 0) return right_hand_side;
    return residual > 0 ? residual : 1;
  }
};

/// All but the norms are the same on any number of ranks and threads.
SystemProperties properties_of(Model& model);

/// Of explicit time steps.
struct StepLimits {
  double stable = 0;    ///< No mode grows with steps up to this.
  double monotone = 0;  ///< No new maximum or minimum appears with steps up to this.
};

/// The limits that some of the nodes set, with the data that the model has now.
StepLimits step_limits(Model& model, const Box& nodes);

}  // namespace exastep
