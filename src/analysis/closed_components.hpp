#pragma once

#include "model/model.hpp"

namespace exastep {

/// The greatest imbalance of a component's sources and fluxes, as a share of their absolute sum, that sampling may have
/// left.
double most_imbalance(const Model& model);

/// Collective. A component that conductivity 0 cuts off from all Dirichlet nodes and sinks has a steady state only if
/// its sources and fluxes sum to 0. This takes an imbalance that sampling has left off the component's source, and
/// returns the greatest. Throws InputError for a larger one.
double balance_closed_components(Model& model);

/// The levels of such components, which multigrid moves freely and Jacobi sweeps keep. A sweep moves a node by its
/// residual over its diagonal, and a closed component's residuals sum to 0. So its level is its mean, weighted by the
/// diagonals. Every call is collective.
class ClosedLevels {
 public:
  /// Notes those of a started model. `typical` is a value of its field, whose digits the means then need not carry.
  ClosedLevels(Model& model, double typical);

  /// Whether there are any.
  [[nodiscard]] bool any() const { return closed_ != nullptr; }

  /// Adds to each component the constant that gives it its level again. A node with no conducting face is not touched.
  /// The halos are left current.
  void restore() const;

 private:
  Model& model_;
  double typical_;
  const ClosedRuns* closed_ = nullptr;
  std::vector<Component> noted_;
};

}  // namespace exastep
