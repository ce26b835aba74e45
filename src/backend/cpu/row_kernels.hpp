#pragma once

#include "equation/operator.hpp"
#include "grid/box.hpp"

namespace exastep::cpu {

/// Whole vectors of one row along x. The row kernels know nothing of the walls at its ends.
template <class Real>
struct Row {
  Point at{};        ///< The first node.
  Index length = 0;  ///< A multiple of RowKernels::lanes.
  const Real* centre = nullptr;
  std::array<const Real*, 4> beside{};           ///< The rows at y - 1, y + 1, z - 1 and z + 1.
  std::array<const Real*, max_sides> weights{};  ///< Of each neighbour, if the conductivity varies.
  Real* out = nullptr;                           ///< May be one of `beside`.
  Index counted_from = 0;                        ///< The nodes whose residuals count, from the first.
  Index counted_to = 0;
};

/// A Kernel returns the row's sum of squared residuals.
template <class Real>
struct RowKernels {
  using Kernel = Real (*)(const Operator<Real>&, const Terms&, const Row<Real>&);
  Index lanes = 1;
  Kernel plain = nullptr;  ///< Off the walls, with no fixed node and no residual to count.
  Kernel inner = nullptr;  ///< Off the walls.
  Kernel wall = nullptr;   ///< On a wall in y or z that is not held.

  /// Node `x` of a row, on a wall in x that is not held.
  Update<Real> (*wall_node)(const Operator<Real>&, const Terms&, const Row<Real>&, Index x) = nullptr;

  /// The weights of the faces between `length` nodes and those that lie `offset` further on.
  void (*weigh_faces)(const Real* resistance, Index offset, Real axis_weight, Index length, Real* weights) = nullptr;
};

/// For the widest instruction set of this processor. The argument's type selects the precision.
RowKernels<float> choose_row_kernels(const Terms& terms, float);
RowKernels<double> choose_row_kernels(const Terms& terms, double);

}  // namespace exastep::cpu
