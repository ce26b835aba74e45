#pragma once

#include "comm/exact_sum.hpp"
#include "results/record.hpp"
#include "solve/node_walk.hpp"

namespace exastep {

/// Sums what flows into the domain through each wall and from each fixed region.
///
/// A held node's flux is whatever its own balance lacks. So the fluxes and the sources sum to the residuals of the
/// free nodes: to zero in a steady solution, and to the rate at which heat is stored in a transient one.
class Fluxes {
 public:
  explicit Fluxes(const Model& model) : model_(model), sums_(max_sides + model.problem.fixed.size()) {}

  void add(const Block& block, const Box& box, const LocalSystem& system);

  /// Collective.
  [[nodiscard]] NamedValues totals() const;

 private:
  void add_held_wall(int side, const Node& node, const LocalSystem& system);

  const Model& model_;
  std::vector<ExactSum> sums_;  ///< The sides, then the regions.
};

}  // namespace exastep
