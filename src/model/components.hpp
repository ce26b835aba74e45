#pragma once

#include <functional>
#include <map>
#include <span>

#include "sweep/sweeps.hpp"

namespace exastep {

/// Nodes of a conductivity above 0 that are joined through faces, and what a caller has found out about them.
struct ConductingPart {
  Point node{};         ///< Its first in storage order.
  unsigned sides = 0;   ///< One bit for each wall that it reaches.
  bool drains = false;  ///< The caller's to set, like the next three.
  double sum = 0;
  double weight = 0;  ///< What `sum` is to be measured by.
  double volume = 0;

  void merge(const ConductingPart& other);
};

/// Finds the conducting parts of a grid. Time and memory go with the runs of conducting
/// nodes along x, and ranks exchange only the faces between their blocks.
class ConductingParts {
 public:
  /// Collective. Finds the pieces within each block.
  explicit ConductingParts(Engine& engine);

  /// The piece that an owned node lies in, or null if it does not conduct.
  [[nodiscard]] ConductingPart* piece_at(const Block& block, const Point& at);

  /// Calls `visit(nodes, piece)` for each stretch of a row, within an owned box, that lies in one piece.
  void for_each_run(const Block& block, const Box& box, const std::function<void(const Box&, ConductingPart&)>& visit);

  /// This rank's.
  [[nodiscard]] std::span<ConductingPart> pieces() { return pieces_; }

  /// Collective. Makes each piece the merger of all that form one part with it, across blocks and periodic sides.
  void join();

 private:
  struct Run {
    Index from;
    Index to;
  };

  /// One block's runs. Its rows are numbered in storage order.
  struct Runs {
    std::vector<Run> runs;
    std::vector<Index> row_starts{0};
    std::vector<Index> pieces;  ///< Of each run.
  };

  void label(Block& block);
  /// An index into `pieces_`, or -1.
  [[nodiscard]] Index number_at(const Box& owned, const Point& at) const;
  [[nodiscard]] std::vector<double> names_on(const Box& owned, const Box& face) const;
  /// Pairs of pieces that touch, by their names among all ranks. Each pair is found by one rank.
  [[nodiscard]] std::vector<std::array<Index, 2>> find_contacts() const;

  Engine& engine_;
  std::map<Box, Runs> blocks_;
  std::vector<ConductingPart> pieces_;
  Index first_name_ = 0;  ///< The pieces of all ranks are named by numbers, in the order of the ranks.
};

}  // namespace exastep
