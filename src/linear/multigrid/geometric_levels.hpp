#pragma once

#include "linear/multigrid/axes.hpp"
#include "linear/multigrid/gathering.hpp"

namespace exastep::multigrid {

/// What the host knows of the equations on a grid.
struct GeometricEquations {
  std::array<double, 3> strength{};  ///< A typical weight along each axis.
  std::optional<Axes> axes;          ///< With `mass`, only if the form is separable.
  float mass = 0;
};

/// Collective. Pairs the nodes within each block, along the axes of the strongest weights. `equations` become those of
/// the new level.
Coarsening coarsen_geometric(Level& fine, GeometricEquations& equations);

}  // namespace exastep::multigrid
