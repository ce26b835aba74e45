#pragma once

#include <functional>
#include <map>
#include <span>

#include "field/block_operator.hpp"

namespace exastep {

/// Nodes of a conductivity above 0 that are joined through faces, and what a caller has found out about them.
struct Component {
  Point node{};         ///< Its first in storage order.
  unsigned sides = 0;   ///< One bit for each boundary that it reaches.
  bool drains = false;  ///< The caller's to set, as are `sum`, `weight` and `volume`.
  double sum = 0;
  double weight = 0;  ///< What `sum` is to be measured by.
  double volume = 0;

  void merge(const Component& other);
};

/// Finds the connected components of the conducting nodes of a grid. Time and memory go with the runs of conducting
/// nodes along x, and ranks exchange only the faces between their blocks.
class Components {
 public:
  /// Collective. Finds the fragments within each block.
  Components(const DistributedField& field, const Operators& operators);

  /// The fragment that an owned node lies in, or null if it does not conduct.
  [[nodiscard]] Component* component_at(const Box& owned, const Point& at);

  /// Calls `visit(nodes, fragment)` for each stretch of a row, within an owned box, that lies in one fragment.
  void for_each_run(const Box& owned, const Box& box, const std::function<void(const Box&, Component&)>& visit);

  /// This rank's.
  [[nodiscard]] std::span<Component> fragments() { return fragments_; }

  /// Collective. Makes each fragment the merger of all that form one component with it, across blocks and periodic
  /// sides.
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
    std::vector<Index> fragments;  ///< Of each run.
  };

  void label(const BlockOperator& op);
  /// An index into `fragments_`, or -1.
  [[nodiscard]] Index number_at(const Box& owned, const Point& at) const;
  [[nodiscard]] std::vector<double> names_on(const Box& owned, const Box& face) const;
  /// Pairs of fragments that touch, by their names among all ranks. Each pair is found by one rank.
  [[nodiscard]] std::vector<std::array<Index, 2>> find_contacts() const;

  const DistributedField& field_;
  std::map<Box, Runs> blocks_;
  std::vector<Component> fragments_;
  Index first_name_ = 0;  ///< The fragments of all ranks are named by numbers, in the order of the ranks.
};

}  // namespace exastep
