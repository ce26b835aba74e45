#pragma once

#include "engine/engine.hpp"
#include "problem/problem.hpp"

namespace exastep {

class ChangingData;

/// A problem's finite-volume equations, and the engine that holds them. Everything that takes a Model is collective.
struct Model {
  /// Allocates the blocks, and fills them with the coefficients and the starting field. Throws InputError.
  Model(const Communicator& group, const Problem& problem, const EngineSettings& settings);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  /// What counts as updated in a sweep.
  [[nodiscard]] double nodes_off_held_walls() const;

  /// The problem's, or the precision's default.
  [[nodiscard]] double tolerance() const;

  /// Adds a constant to the source of the discrete equations.
  void shift_source(double by);
  void shift_field(double by);

  /// Brings the sources, the walls' terms and the held values to that time, in place: in the halos too, and in both
  /// copies of the field. They start at time 0. The devices must be idle, and are left so. Throws InputError.
  void set_time(double time);
  /// Whether `set_time` changes any leak, and so the matrix.
  [[nodiscard]] bool transfer_changes() const;

  /// Sets Jacobi's damping, 1 for none, and starts the engine.
  void start_jacobi(double damping, double norm_scale);
  void start_stepping(double time_step);

  const Problem& problem;
  /// The discrete equations are the physical ones, per volume, times this. It gives them a diagonal of 1 where the
  /// conductivity is uniform, and of about the conductivity where it varies.
  double unit;
  Equations equations;
  Engine engine;
  bool uses_multigrid;
  bool has_insulators = false;           ///< Some node of the grid has conductivity 0.
  double least_conductivity = HUGE_VAL;  ///< Above 0. Like the next, only if it varies.
  double greatest_conductivity = 0;

 private:
  std::unique_ptr<ChangingData> changing_;  ///< Null if nothing changes in time.
};

/// What conducts between the centre of a cell and its face across `axis`, per volume, in a Model's unit. It is still
/// to be multiplied by the conductivity, if that varies.
double half_cell_weight(const Grid& grid, int axis);

}  // namespace exastep
