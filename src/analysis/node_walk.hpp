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

/// Whether a node can take heat out of its component, whatever the field's level.
inline bool drains(const Node& node) { return node.dirichlet || node.equation.sink > 0; }

/// Calls `visit(sums, node)` for the nodes of a box on all threads, each with `Sums` of its own, and merges those.
template <class Sums, class Visit>
void walk_nodes(const Model& model, const BlockOperator& op, const LocalSystem& system, const Box& box, Sums& total,
                Visit visit) {
  // Flattened, so that a node stays in registers, and only what the visit uses is worked out.
  const auto walk_row = [&](Index y, Index z, Sums & sums) __attribute__((flatten)) {
    for (Index x = box.lo[0]; x < box.hi[0]; ++x) visit(sums, Node(model, op, system, {x, y, z}));
  };
#pragma omp parallel if (box.cells() > 4096)
  {
    Sums sums;
#pragma omp for schedule(static) collapse(2) nowait
    for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
      for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
        walk_row(y, z, sums);
      }
    }
#pragma omp critical
    total.merge(sums);
  }
}

/// Collective. Covers this rank's part of `nodes`. A GPU examines those away from the boundaries by itself, and
/// `take(op, box, sums)` gets what it found. For the others, `visit(op, box, system)` is called patch by patch.
template <class Take, class Visit>
void walk_patches(Model& model, const Box& nodes, Take take, Visit visit) {
  for (BlockOperator& op : model.operators) {
    const Box own = intersect(op.owned(), nodes);
    const Box inner =
        op.block().device().array_work() == nullptr ? Box{} : model.field.domain().away_from_boundaries(own, 2);
    if (!inner.empty()) take(op, inner, op.examine(inner));
    for (const Box& rest : subtract(own, inner)) {
      for (const Box& box : patch_boxes(rest)) {
        if (!model.field.wants_stop()) visit(op, box, op.fetch(box));
      }
    }
  }
  model.field.stop_if_wanted();
}

/// Collective. The root of the sum over all ranks.
inline double norm_of(const Squares& squares, const Communicator& group) {
  const double own = std::hypot(std::sqrt(squares.huge) * Squares::scale,
                                std::hypot(std::sqrt(squares.plain), std::sqrt(squares.tiny) / Squares::scale));
  if (group.any(!std::isfinite(own))) return HUGE_VAL;
  const double largest = group.reduced(own, Reduce::max);
  return largest == 0 ? 0 : largest * std::sqrt(group.reduced((own / largest) * (own / largest), Reduce::sum));
}

}  // namespace exastep
