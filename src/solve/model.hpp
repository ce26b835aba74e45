#pragma once

#include "engine/engine.hpp"
#include "problem/problem.hpp"

namespace exastep {

/// A problem's finite-volume equations, and the engine that holds them. Everything that takes a Model is collective.
struct Model {
  /// Allocates the blocks, and fills them with the coefficients and the starting field. Throws InputError.
  Model(const Communicator& group, const Problem& problem, const EngineSettings& settings);

  /// What counts as updated in a sweep.
  [[nodiscard]] double nodes_off_held_walls() const;

  /// Adds a constant to the source of the discrete equations.
  void shift_source(double by);
  void shift_field(double by);

  /// Sets Jacobi's damping, 1 for none, and starts the engine.
  void start_jacobi(double damping, double norm_scale);
  void start_stepping(double time_step);

  const Problem& problem;
  /// The discrete equations are the physical ones, per volume, times this. It gives them a diagonal of 1 where the
  /// conductivity is uniform, and of about the conductivity where it varies.
  double unit;
  Equations equations;
  Engine engine;
};

}  // namespace exastep
