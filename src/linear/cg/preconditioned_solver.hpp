#pragma once

#include "analysis/conductances.hpp"
#include "linear/deviation.hpp"
#include "linear/multigrid/thresholds.hpp"

namespace exastep::multigrid {

/// Solves a model's equations in place, one iteration at a time, and judges its own progress. Every call that is not
/// a plain accessor is collective.
class PreconditionedSolver {
 public:
  enum class State {
    falling,
    at_floor,  ///< Rounding hides what error is left.
    stalled,   ///< Above the floor.
    overflowed,
  };

  /// Comes after the model has started. It compiles, and builds nothing yet.
  PreconditionedSolver(Model& model, const Medium& medium = {}, const Thresholds& thresholds = {});
  PreconditionedSolver(const PreconditionedSolver&) = delete;
  PreconditionedSolver& operator=(const PreconditionedSolver&) = delete;
  ~PreconditionedSolver();

  /// Builds the levels. Each node then loses mass * capacity * (u - anchor), where the anchor is the spare field.
  /// The levels take a mass of at least `least_mass`. The mean of a part that loses nothing else is then the caller's.
  void build(double mass, double least_mass = 0);
  /// Only without mass. Makes the levels those of another matrix of the same signature, in place where it can.
  void renew(const Medium& medium);
  /// Sets the anchor to field + beyond * (field - anchor).
  void move_anchor(double beyond);
  /// The greatest at any node.
  [[nodiscard]] double distance_from_anchor();
  /// Starts from the field and the data as they are.
  void restart();
  /// The same, when the spare field no longer holds the further digits of a compensated one.
  void restart_without_low_digits() { is_compensated() ? compensate() : restart(); }
  /// The same, and it is no longer compensated.
  void restart_uncompensated();
  void iterate();
  /// If there is room, and they are not in use yet. A restart must follow.
  void change_to_algebraic();
  /// Only without mass. Restarts with the spare field as the field's further digits, which lowers the floor.
  void compensate();

  [[nodiscard]] double norm() const { return norm_; }
  /// An estimate of what is left. It is infinite before the first iteration.
  [[nodiscard]] const Deviation& error() const { return error_; }
  /// The greatest correction since the restart. It guesses how far the field has moved, and may be far too high.
  [[nodiscard]] double change() const { return change_; }
  [[nodiscard]] bool is_compensated() const;
  [[nodiscard]] State state() const { return state_; }
  /// Whether the contrast needs algebraic levels for any error to show, and they did not fit.
  [[nodiscard]] bool hides_errors() const { return lacked_room_ && needs_algebraic(); }
  /// Whether algebraic levels were called for, and did not fit.
  [[nodiscard]] bool lacked_room() const { return lacked_room_; }

 private:
  struct Internals;

  [[nodiscard]] bool needs_algebraic() const;
  void advance();
  void estimate_error();
  void judge();

  Model& model_;
  std::unique_ptr<Internals> internals_;
  Medium medium_;
  double least_tie_ = 1;  ///< What holds a node at least: the poorest conductor, and its mass.
  bool is_algebraic_;
  bool lacked_room_ = false;
  bool near_floor_ = false;
  bool owes_step_ = false;  ///< The last iteration has found its step, and not taken it.
  State state_ = State::falling;
  double norm_ = 1;
  double first_norm_ = 1;
  Deviation error_;
  double change_ = 0;
  double least_eigenvalue_ = 1;  ///< That has been seen of the cycle times the matrix, with these levels.
  double lowest_norm_ = 0;
  double lowest_log_gain_ = 0;
  double lowest_correction_ = 0;
  int idle_iterations_ = 0;
};

}  // namespace exastep::multigrid
