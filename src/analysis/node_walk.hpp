#pragma once

#include "model/model.hpp"

namespace exastep {

/// A node's stored equation and values, widened to double, so that nothing derived from them is rounded again.
struct Node {
  Point at{};
  bool dirichlet = false;
  double share = 1;  ///< Of a whole cell's volume.
  const Signature& signature;
  NodeEquation<double> equation;

  /// Dirichlet nodes get their full equations too, since what they lack is the flux that keeps them at their values.
  [[gnu::always_inline]] Node(const Model& model, const BlockOperator& op, const LocalSystem& system,
                              const Point& position)
      : at(position),
        share(system.inner.contains(at) ? 1 : model.problem.grid.share(at)),
        signature(system.signature),
        equation(interior_equation_at<double>(system.op, signature, at.data())) {
    if (!system.inner.contains(at)) add_boundaries(system.op, signature, at.data(), equation);
    dirichlet = (equation.on_boundary && on_dirichlet_boundary(system.op, signature, at.data())) ||
                (model.equation.signature.has_fixed && op.is_fixed(at));
  }

  [[nodiscard]] double diagonal() const { return diagonal_of(equation, signature.dims); }
  [[nodiscard]] double inverse_capacity() const { return equation.coefficients[Coefficient::capacity]; }

  [[nodiscard, gnu::always_inline]] double residual(const Patch& field) const {
    return residual_of<Unfused>(signature, equation, field[at],
                                Neighbours<double, double>{&field[at], field.layout.stride.data()});
  }
};

}  // namespace exastep
