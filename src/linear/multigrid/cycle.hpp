#pragma once

#include "linear/multigrid/geometric_levels.hpp"

namespace exastep::multigrid {

/// How the coarse levels are made.
enum class Hierarchy {
  geometric,  ///< From the grid alone: at once, and enough for most problems.
  algebraic,  ///< From the weights: slower to make and to run, but as good at any contrast.
};

/// A W-cycle, which turns the finest level's right-hand side into a correction. Every call is collective.
class Cycle {
 public:
  /// The finest level must outlive it. With `captures`, the small levels' launches are replayed as one.
  Cycle(Level& finest, GeometricEquations equations, Hierarchy hierarchy, bool captures);

  /// Brings geometric levels of the stored form up to the finest level's equations, in place.
  void refresh();

  /// Of the loosest group on any geometric level, as in Members. It is 0 for a uniform medium, which is not searched.
  [[nodiscard]] double looseness() const { return looseness_; }

  /// The part before the coarse levels. Its tasks may still wait on the finest level, as may those of `finish`.
  void begin() { descend(0, true); }
  /// Leaves the correction current one node into the halos.
  void finish() { ascend(0); }

 private:
  [[nodiscard]] Level& level(std::size_t number) const { return number == 0 ? finest_ : *coarser_[number - 1].level; }
  void choose_visits(bool is_uniform);
  void capture();
  void descend(std::size_t number, bool from_zero);
  void ascend(std::size_t number);
  void solve(std::size_t number);

  Level& finest_;
  std::vector<Coarsening> coarser_;  ///< Levels 1 and on.
  std::vector<int> visits_;          ///< Of each level, for one of the level above.
  std::vector<Task> dense_;          ///< Empty on the ranks that do not have the last level.
  double looseness_ = 0;
  std::size_t captured_level_ = 0;
  Replay captured_;
};

}  // namespace exastep::multigrid
