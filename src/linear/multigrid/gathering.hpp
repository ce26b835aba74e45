#pragma once

#include "linear/multigrid/level.hpp"

namespace exastep::multigrid {

/// Joins a level to the finer one, which has more blocks. Each of those has an inlet: its own coarse nodes, on its own
/// device. Every call is collective.
class Gathering {
 public:
  /// Each part of `scattered` lies within one of the level's.
  Gathering(Level& merged, const Decomposition& scattered);

  [[nodiscard]] LevelBlocks& inlets() { return inlets_; }

  void gather(const ArrayList& from_inlets, const ArrayList& to_level);
  void gather(float* LevelBlock::*array) { gather(arrays_of(inlets_, array), arrays_of(merged_.blocks(), array)); }
  void scatter(float* LevelBlock::*array);

 private:
  Level& merged_;
  LevelBlocks inlets_;
  std::optional<Exchange> inward_;
  std::optional<Exchange> outward_;
};

/// A level, and the ways between it and the next finer one.
struct Coarsening {
  std::unique_ptr<Level> level;
  std::unique_ptr<Gathering> gathering;  ///< Null if both levels have the same blocks.
  TaskList restrictions;                 ///< The lists of tasks are of the finer level's blocks.
  TaskList collections;                  ///< Empty if the groups are boxes. Otherwise they follow the restrictions.
  TaskList prolongations;
  TaskList sums;  ///< They fill a stored form: each array of `summed`, in the inlets, and from that the level's own.
  std::vector<std::pair<ArrayList, ArrayList>> summed;

  void sum_equations(Level& fine) const;
  /// Where each block of the finer level leaves its right-hand side, and finds its correction.
  [[nodiscard]] LevelBlocks& inlets() const { return gathering ? gathering->inlets() : level->blocks(); }
  /// Comes once the level has its equations.
  void invert_diagonal() const;
};

}  // namespace exastep::multigrid
