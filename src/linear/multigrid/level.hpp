#pragma once

#include "linear/multigrid/level_block.hpp"
#include "linear/multigrid/workers.hpp"
#include "transport/exchange.hpp"

namespace exastep::multigrid {

/// One task for each of this rank's blocks of a level.
using TaskList = std::vector<Task>;

/// The numbers of this rank's parts.
std::vector<std::size_t> parts_of_rank(const Decomposition& parts, const Communicator& group);

/// The equations on one grid, or in one sparse matrix, and the work that waits to run on them. Every call is
/// collective.
class Level {
 public:
  /// Two smoothing steps and a residual take one exchange.
  static constexpr Index box_depth = 3;

  /// A level on a grid, whose equations are still to be filled in.
  Level(Workers& workers, const Domain& domain, Decomposition parts);
  /// An algebraic level. `packing` lines up the values that `transfers` take to other blocks.
  Level(Workers& workers, Decomposition parts, LevelBlocks blocks, TaskList packing, std::vector<Transfer> transfers);
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level();

  [[nodiscard]] Workers& workers() const { return workers_; }
  [[nodiscard]] const Domain& domain() const { return domain_; }
  [[nodiscard]] const Decomposition& parts() const { return parts_; }
  [[nodiscard]] LevelBlocks& blocks() { return blocks_; }
  [[nodiscard]] Index nodes() const { return domain_.box().cells(); }
  [[nodiscard]] Index depth() const { return depth_; }
  [[nodiscard]] bool has_halos() const { return halos_.has_value(); }

  /// The numbers of this rank's blocks among the parts.
  [[nodiscard]] std::vector<std::size_t> own_parts() const { return parts_of_rank(parts_, workers_.group()); }
  /// Those that bring one of this rank's blocks its nodes' neighbours.
  [[nodiscard]] std::vector<Transfer> transfers_to(std::size_t part) const;

  /// Tasks wait until a flush or an exchange, so that a back end can fuse them.
  void add(const LevelBlock& block, const Task& task) { chains_[&block].push_back(task); }
  void add(const TaskList& tasks);
  void flush();
  /// For tasks that do not run over this level's own nodes, and so cannot be fused with the others.
  void run_alone(const TaskList& tasks);

  void exchange(const ArrayList& arrays);
  void exchange(float* LevelBlock::*array) { exchange(arrays_of(blocks_, array)); }
  /// Fills `LevelBlock::scaling`, once the equations and their halos are there.
  void invert_diagonal();

 private:
  void finish(const HaloSpec& spec);

  Workers& workers_;
  Domain domain_;
  Decomposition parts_;
  Index depth_ = 1;
  LevelBlocks blocks_;
  std::map<const LevelBlock*, std::vector<Task>> chains_;
  TaskList packing_;
  std::optional<std::vector<Transfer>> transfers_;  ///< Of an algebraic level.
  std::optional<Exchange> halos_;
};

/// This rank's blocks of a grid, without arrays.
LevelBlocks geometric_blocks(const Workers& workers, const Domain& domain, const Decomposition& parts, Index depth);

/// Begins and ends an exchange.
void complete(Exchange& exchange, const ArrayList& arrays);

}  // namespace exastep::multigrid
