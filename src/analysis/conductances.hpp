#pragma once

#include "linear/cg/preconditioned_solver.hpp"
#include "model/model.hpp"

namespace exastep {

/// How well a model conducts, at worst and at best, in its unit and with the data that it has now.
struct Conductances {
  multigrid::Medium medium;
  double least = 0;     ///< Of any face or wall, above 0.
  bool drains = false;  ///< Some side or region can take heat out, whatever the field's level.
  /// About the greatest rise that a residual of 1 at every node would cause. For a uniform box with a held side it
  /// is a bound. Where nothing drains, the mean does not count.
  double resistance = 0;
};

/// Collective.
Conductances conductances_of(Model& model);

}  // namespace exastep
