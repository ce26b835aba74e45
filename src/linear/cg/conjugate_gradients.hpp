#pragma once

#include "linear/cg/preconditioned_solver.hpp"
#include "linear/multigrid/cycle.hpp"
#include "linear/multigrid/finest.hpp"

namespace exastep::multigrid {

/// Of the field as it stands, in the unit of the model's equations.
struct Residual {
  double norm = 0;
  double floor = 0;  ///< The norm that one rounding of every value would cause.
};

/// What one step of conjugate gradients found.
struct StepFigures {
  Deviation correction;  ///< The cycle's: about the error before the step.
  double length = 0;
  double kept = 0;  ///< Of the last direction.
  /// The binary logarithm of what the step took off the error's energy. That can fall while the norm does not.
  double log_gain = 0;
};

/// Conjugate gradients on a model's field, with a cycle as the preconditioner. The residual is always taken from the
/// field itself, so f32 in all the rest limits only the progress of one step. Every call is collective.
class ConjugateGradients {
 public:
  /// `mass` is as in System. The levels are built for `level_mass`.
  ConjugateGradients(Workers& workers, Model& model, double mass, double level_mass, Hierarchy hierarchy);

  /// Comes first, and after any other change to the field or the data. `expected` is a guess of the norm.
  Residual restart(double expected);
  /// Finds the next direction, and the way along it to the least error. It leaves the devices idle, as `advance` does.
  StepFigures turn();
  /// Moves the field that way.
  Residual advance();

  /// Returns false, and changes nothing, if there is no room for them. Otherwise a restart must follow.
  bool change_to_algebraic();
  /// From now on, the spare field gathers what the field's rounding loses. It starts at 0, and a restart must follow.
  void compensate();
  void end_compensation() { compensated_ = false; }
  /// Fills the grid's own levels from the model's matrix as it stands. Returns false, and changes nothing, if their
  /// form depends on its values. Otherwise a restart must follow.
  bool refresh();
  [[nodiscard]] bool is_compensated() const { return compensated_; }
  /// The cycle's. It says nothing of the equations if the levels have another mass, and is then infinite.
  [[nodiscard]] double looseness() const { return has_own_mass_ ? cycle_->looseness() : HUGE_VAL; }
  /// The greatest at any node. `expected` is a guess.
  double distance_from_anchor(double expected);
  /// Sets the anchor to field + beyond * (field - anchor).
  void move_anchor(double beyond);

 private:
  [[nodiscard]] Level& level() const { return *finest_.level; }
  void make_cycle(Hierarchy hierarchy);
  Sums measure_once();
  Residual measure(double expected);

  Model& model_;
  double mass_;
  bool has_own_mass_;
  Finest finest_;
  std::map<const LevelBlock*, float*> directions_;
  std::optional<Cycle> cycle_;
  double scale_ = 1;      ///< A power of two that brings the residual's norm near 1.
  double curvature_ = 0;  ///< p A p of the last direction, or 0 if there is none.
  double last_r_z_ = 0;
  double last_scale_ = 1;  ///< Of the last direction, `curvature_` and `last_r_z_`.
  double norm_ = 0;
  double kept_ = 0;  ///< Of the last direction in the next, with the change of scale.
  double length_ = 0;
  bool compensated_ = false;
};

}  // namespace exastep::multigrid
