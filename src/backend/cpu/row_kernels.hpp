#pragma once

#include "equation/operator.hpp"
#include "grid/box.hpp"

namespace exastep::cpu {

/// Whole vectors of one row along x. The row kernels know nothing of the boundaries at its ends.
template <class Real>
struct Row {
  Point at{};        ///< The first node.
  Index length = 0;  ///< A multiple of RowKernels::lanes.
  const Real* centre = nullptr;
  std::array<const Real*, 4> beside{};           ///< The rows at y - 1, y + 1, z - 1 and z + 1.
  std::array<const Real*, max_sides> weights{};  ///< Of each neighbour, if the conductivity varies.
  ByCoefficient<const Real*> coefficients;       ///< Of those that vary and act on nodes.
  Real* out = nullptr;                           ///< May be one of `beside`.
  Index counted_from = 0;                        ///< The nodes whose residuals count, from the first.
  Index counted_to = 0;
};

/// A Kernel returns the row's sum of squared residuals.
template <class Real>
struct RowKernels {
  using Kernel = Real (*)(const Operator<Real>&, const Signature&, const Row<Real>&);
  Index lanes = 1;
  Kernel plain = nullptr;       ///< Off the boundaries, with no fixed node and no residual to count.
  Kernel sourceless = nullptr;  ///< The same, where an expression is 0.
  Kernel inner = nullptr;       ///< Off the boundaries.
  Kernel boundary = nullptr;    ///< On a boundary in y or z that has no Dirichlet value.

  /// Node `x` of a row, on a boundary in x that has no Dirichlet value.
  Update<Real> (*boundary_node)(const Operator<Real>&, const Signature&, const Row<Real>&, Index x) = nullptr;

  /// The weights of the faces between `length` nodes and as many others.
  void (*weigh_faces)(const Real* resistance, const Real* other, Real axis_weight, Index length,
                      Real* weights) = nullptr;

  /// What a slot of materials holds from the index `first` on. It may write up to the end of the last vector.
  void (*look_up)(const Slot<Real>&, Index first, Index length, Real* values) = nullptr;

  /// from[i] * times * factor, rounded to Real.
  void (*scale)(const double* from, double times, double factor, Index length, Real* to) = nullptr;
};

/// For the widest instruction set of this processor. The argument's type selects the precision.
RowKernels<float> choose_row_kernels(const Signature& signature, float);
RowKernels<double> choose_row_kernels(const Signature& signature, double);

}  // namespace exastep::cpu
