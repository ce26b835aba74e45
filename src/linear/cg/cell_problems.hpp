#pragma once

#include <map>

#include "analysis/outcome.hpp"
#include "linear/cg/preconditioned_solver.hpp"

namespace exastep {

/// The cell problems of a periodic medium: for an axis, the field that falls by 1 in each period along it. That drop is
/// a source on the two planes that meet, so all axes share the matrix and its levels. The tensor is what the fields
/// dissipate, whose error is the square of theirs. Every call is collective.
class CellProblems {
 public:
  /// Makes a problem of cells, with a conductivity and nothing else, into the one that the model must have.
  static Problem posed(Problem medium);

  CellProblems(Model& model, ProgressReport progress);

  /// Leaves that field in the model, with a mean of 0 in each component. The outcome has no statistics. With `keep`,
  /// the devices hold a copy, so that later axes get their entries with this one.
  Outcome solve(int axis, bool keep);

  /// Empty unless both axes have been solved to the tolerance. It is 0 exactly along an axis that no path follows.
  [[nodiscard]] std::optional<double> tensor(int row, int column) const { return tensor_[row][column]; }

 private:
  /// Sets the source on the two planes.
  void write_drop(int axis, double drop);
  /// Of the field with itself and with each that is kept, by axis and in the model's unit.
  [[nodiscard]] Coordinates dissipation(int axis) const;
  [[nodiscard]] double energy_error(double first_norm) const;

  Model& model_;
  ProgressReport progress_;
  Conductances conductances_;
  std::optional<multigrid::PreconditionedSolver> solver_;
  std::map<int, std::vector<DeviceArray>> kept_;  ///< By axis and block.
  std::array<std::array<std::optional<double>, 3>, 3> tensor_;
};

}  // namespace exastep
