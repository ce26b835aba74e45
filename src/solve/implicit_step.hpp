#pragma once

#include "engine/multigrid/solver.hpp"
#include "solve/model.hpp"

namespace exastep {

/// Steps of any length: a diagonally implicit Runge-Kutta method of two stages. It is of second order, and damps the
/// fastest modes at once, so that a sudden change does not ring. Both stages have the same matrix.
class ImplicitStep {
 public:
  /// Starts the engine.
  explicit ImplicitStep(Model& model);

  /// Collective. Throws an Error of status `not_achieved` if a stage cannot be solved.
  void operator()(double from, double length);

 private:
  void solve_stage(double time, double mass, double beyond);

  Model& model_;
  multigrid::Solver solver_;
  double mass_ = 0;  ///< What the levels were built for.
};

}  // namespace exastep
