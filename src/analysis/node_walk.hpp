#pragma once

#include "model/model.hpp"

namespace exastep {

/// A node's stored equation and values, widened to double, so that nothing derived from them is rounded again.
struct Node {
  Point at{};
  bool held = false;
  double share = 1;  ///< Of a whole cell's volume.
  const Terms& terms;
  Material<double> material;
  Balance<double> balance;

  /// Held nodes get their full equations too, since what they lack is the flux that holds them.
  [[gnu::always_inline]] Node(const Model& model, const Block& block, const LocalSystem& system, const Point& position)
      : at(position),
        share(system.inner.contains(at) ? 1 : model.problem.grid.share(at)),
        terms(model.equations.terms),
        material(material_at(system.op, terms, index_in(system.op, at.data()))),
        balance(inner_balance(system.op, terms, material)) {
    if (!system.inner.contains(at)) add_walls(system.op, terms, at.data(), balance);
    held = (balance.on_wall && on_held_wall(system.op, terms, at.data())) || (terms.held_mask && block.is_fixed(at));
  }

  [[nodiscard, gnu::always_inline]] double residual(const Patch& field) const {
    std::array<double, max_sides> neighbours{};
    gather_neighbours(field.layout.stride.data(), terms, &field[at], neighbours.data());
    return residual_of(terms, balance, field[at], neighbours.data());
  }
};

/// Whether a node can take heat out of its part, whatever the field's level.
inline bool drains(const Node& node) { return node.held || node.balance.leak > 0; }

/// Calls `visit(sums, node)` for the nodes of a box on all threads, each with `Sums` of its own, and merges those.
template <class Sums, class Visit>
void walk_nodes(const Model& model, const Block& block, const LocalSystem& system, const Box& box, Sums& total,
                Visit visit) {
#pragma omp parallel if (box.cells() > 4096)
  {
    Sums sums;
#pragma omp for schedule(static) collapse(2) nowait
    for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
      for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
        for (Index x = box.lo[0]; x < box.hi[0]; ++x) visit(sums, Node(model, block, system, {x, y, z}));
      }
    }
#pragma omp critical
    total.merge(sums);
  }
}

/// Collective. Covers this rank's part of `nodes`. A GPU examines those away from the walls by itself, and
/// `take(block, box, sums)` gets what it found. For the others, `visit(block, box, system)` is called patch by patch.
template <class Take, class Visit>
void walk_patches(Model& model, const Box& nodes, Take take, Visit visit) {
  for (Block& block : model.engine.blocks()) {
    const Box own = intersect(block.owned(), nodes);
    const Box inner = block.device().array_work() == nullptr ? Box{} : model.engine.domain().away_from_walls(own, 2);
    if (!inner.empty()) take(block, inner, block.examine(inner, model.equations));
    for (const Box& rest : subtract(own, inner)) {
      for (const Box& box : patch_boxes(rest)) {
        if (!model.engine.wants_stop()) visit(block, box, block.fetch(box, model.equations));
      }
    }
  }
  model.engine.stop_if_wanted();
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
