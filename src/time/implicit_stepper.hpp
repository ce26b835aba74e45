#pragma once

#include "linear/cg/preconditioned_solver.hpp"
#include "linear/direct/corrector.hpp"
#include "time/time_stepper.hpp"

namespace exastep {

/// Steps of any length: a diagonally implicit Runge-Kutta method of two stages. It is of second order, and damps the
/// fastest modes at once, so that a sudden change does not ring. Both stages have the same matrix.
class ImplicitStepper final : public TimeStepper {
 public:
  /// Starts the model. `steps` are those of the whole run.
  ImplicitStepper(Model& model, Index steps);

  /// Throws an Error of status `not_achieved` if a stage cannot be solved.
  void advance(const Schedule& schedule, Index goal, Monitor& monitor) override;

 private:
  /// The last stage takes the data of `last_time`.
  void step(double from, double length, double last_time);
  void build(double mass);
  [[nodiscard]] double allowed() const;
  bool may_do_harm(double error);
  bool converge(double mass);
  void iterate_stage(double time, double mass);
  void correct_stage(double time, double mass);
  void solve_stage(double time, double mass, double beyond);

  Model& model_;
  Conductances conductances_;
  std::optional<multigrid::PreconditionedSolver> solver_;  ///< There is either this or the corrector.
  std::optional<direct::Corrector> corrector_;
  double steps_;
  double mass_ = 0;  ///< What the levels were built for.
  double least_mass_ = 0;
  bool keeps_heat_ = false;
  std::optional<double> magnitude_;  ///< Of the field, when it was first needed.
  double change_ = 0;                ///< In this stage.
  double greatest_change_ = 0;       ///< Of any stage so far.
};

}  // namespace exastep
