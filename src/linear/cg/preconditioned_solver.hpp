#pragma once

#include "sweep/sweeps.hpp"
#include "linear/multigrid/thresholds.hpp"

namespace exastep::multigrid {

/// The sizes of an error, or of a change in the field.
struct Deviation {
  double field = 0;   ///< The greatest at any node.
  double flux = 0;    ///< A bound on that of all fluxes together, in the unit of the engine's equations.
  double energy = 0;  ///< The root of what it dissipates, in that unit.
};

/// What of the conductivity can hide an error from levels that are made from the grid alone.
struct Medium {
  double least = 1;  ///< Above 0.
  double greatest = 1;
  double least_capacity = 1;

  [[nodiscard]] double contrast() const { return greatest / least; }
};

/// Solves an engine's equations in place, one iteration at a time, and judges its own progress. Every call that is not
/// a plain accessor is collective.
class Solver {
 public:
  enum class State {
    falling,
    at_floor,  ///< Rounding hides what error is left.
    stalled,   ///< Above the floor.
    overflowed,
  };

  /// Device memory for each node, beside the engine's, unless the levels become graphs.
  static double bytes_per_node(const Terms& terms);

  /// Comes after the engine has started. It compiles, and builds nothing yet.
  Solver(Engine& engine, const Equations& equations, const Medium& medium = {}, const Thresholds& thresholds = {});
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Builds the levels. Each node then loses mass * capacity * (u - anchor), where the anchor is the spare field.
  /// The levels take a mass of at least `least_mass`. The mean of a part that loses nothing else is then the caller's.
  void build(double mass, double least_mass = 0);
  /// Sets the anchor to field + beyond * (field - anchor).
  void move_anchor(double beyond);
  /// The greatest at any node.
  [[nodiscard]] double distance_from_anchor();
  /// Starts from the field and the data as they are.
  void restart();
  void iterate();
  /// If there is room, and they are not in use yet. A restart must follow.
  void change_to_graphs();
  /// Only without mass. Restarts with the spare field as the field's further digits, which lowers the floor.
  void compensate();

  [[nodiscard]] double norm() const { return norm_; }
  /// An estimate of what is left. It is infinite before the first iteration.
  [[nodiscard]] const Deviation& error() const { return error_; }
  /// The greatest correction since the restart. It guesses how far the field has moved, and may be far too high.
  [[nodiscard]] double change() const { return change_; }
  [[nodiscard]] bool is_compensated() const;
  [[nodiscard]] State state() const { return state_; }
  /// Whether the contrast needs graphs for any error to show, and they did not fit.
  [[nodiscard]] bool hides_errors() const { return lacked_room_ && needs_graphs(); }
  /// Whether graphs were called for, and did not fit.
  [[nodiscard]] bool lacked_room() const { return lacked_room_; }

 private:
  struct Parts;

  [[nodiscard]] bool needs_graphs() const;
  void advance();
  void estimate_error();
  void judge();

  Engine& engine_;
  const Equations& equations_;
  std::unique_ptr<Parts> parts_;
  Medium medium_;
  double least_tie_ = 1;  ///< What holds a node at least: the poorest conductor, and its mass.
  bool uses_graphs_;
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
