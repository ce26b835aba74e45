#pragma once

#include "engine/engine.hpp"
#include "engine/multigrid/thresholds.hpp"

namespace exastep::multigrid {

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
  Solver(Engine& engine, const Equations& equations, const Thresholds& thresholds = {});
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Builds the levels. Each node then loses mass * capacity * (u - anchor), where the anchor is the spare field.
  void build(double mass);
  /// Sets the anchor to field + beyond * (field - anchor).
  void move_anchor(double beyond);
  /// Starts from the field and the data as they are.
  void restart();
  void iterate();

  [[nodiscard]] double norm() const { return norm_; }
  [[nodiscard]] State state() const { return state_; }
  /// Whether graphs were called for, and did not fit.
  [[nodiscard]] bool lacked_room() const { return lacked_room_; }

 private:
  struct Parts;

  void judge();

  Engine& engine_;
  const Equations& equations_;
  std::unique_ptr<Parts> parts_;
  bool uses_graphs_;
  bool lacked_room_ = false;
  bool near_floor_ = false;
  State state_ = State::falling;
  double norm_ = 1;
  double first_norm_ = 1;
  std::vector<double> log_gains_;  ///< Since the restart.
  double lowest_norm_ = 0;
  double lowest_log_gain_ = 0;
  int idle_iterations_ = 0;
};

}  // namespace exastep::multigrid
