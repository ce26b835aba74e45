#pragma once

#include "sweep/sweeps.hpp"
#include "equation/problem.hpp"
#include "model/components.hpp"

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

  /// Of a steady solve, or of each implicit stage.
  [[nodiscard]] double tolerance() const;
  [[nodiscard]] double time_tolerance() const;

  /// They are found at the first call. Each call clears what callers set in them.
  [[nodiscard]] ConductingParts& parts();

  /// Adds a constant to the source of the discrete equations.
  void shift_source(double by);
  void shift_field(double by);

  /// Brings the sources, the walls' terms and the held values to that time, in place: in the halos too, and in both
  /// copies of the field. They start at time 0. The devices must be idle, and are left so. Throws InputError.
  void set_time(double now);
  /// Whether `set_time` changes any leak, and so the matrix.
  [[nodiscard]] bool transfer_changes() const;

  /// Sets Jacobi's damping, 1 for none, and starts the engine.
  void start_jacobi(double damping, double norm_scale);
  /// It may come again, for steps of another length.
  void start_stepping(double time_step);

  const Problem& problem;
  /// The discrete equations are the physical ones, per volume, times this. It gives them a diagonal of 1 where the
  /// conductivity is uniform, and of about the conductivity where it varies.
  double unit;
  Equations equations;
  Engine engine;
  bool uses_multigrid;
  bool is_field_wanted = true;           ///< Otherwise only the record's figures are.
  bool has_insulators = false;           ///< Some node of the grid has conductivity 0.
  double least_conductivity = HUGE_VAL;  ///< Above 0. Like the next, only if it varies.
  double greatest_conductivity = 0;
  double least_capacity = 1;  ///< Like the next, 1 unless it varies.
  double greatest_capacity = 1;
  double time = 0;                      ///< That of the data.
  std::optional<double> implicit_step;  ///< The length of the last.

 private:
  std::optional<ConductingParts> parts_;
  std::unique_ptr<ChangingData> changing_;  ///< Null if nothing changes in time.
};

/// Throws InputError for a method that the precision does not allow. A run that `auto` began with sweeps goes on so.
bool takes_multigrid(const Problem& problem, Precision precision, bool resumes_sweeps = false);

/// Of a steady solution's error.
double default_tolerance(Precision precision);

/// The problem's, or the default.
double tolerance_of(const Problem& problem, Precision precision);

/// Without allocating or sampling anything.
Equations equations_of(const Problem& problem, Precision stored);

/// The coefficients that are stored for each node, by their keys in the problem file.
std::vector<std::string> varying_fields(const Terms& terms);

/// Of a neighbour along each axis, for conductivity 1. A lone node has none, unless it is its own periodic one.
std::array<double, 3> axis_weights(const Grid& grid);

/// What conducts between the centre of a cell and its face across `axis`, per volume, in a Model's unit. It is still
/// to be multiplied by the conductivity, if that varies.
double half_cell_weight(const Grid& grid, int axis);

}  // namespace exastep
