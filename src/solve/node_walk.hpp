#pragma once

#include "solve/model.hpp"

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
    const double* centre = &field[at];
    double sum = balance.inflow - balance.leak * *centre;
    for (Index axis = 0; axis < terms.dims; ++axis) {
      const Index stride = field.layout.stride[axis];
      sum += balance.weight[2 * axis] * (centre[-stride] - *centre) +
             balance.weight[2 * axis + 1] * (centre[stride] - *centre);
    }
    return sum;
  }
};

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

/// Calls `visit(block, box, system)` for patches that cover this rank's nodes.
template <class Visit>
void walk_patches(Model& model, Visit visit) {
  for (Block& block : model.engine.blocks()) {
    for (const Box& box : patch_boxes(block.owned())) visit(block, box, block.fetch(box, model.equations));
  }
}

/// A 2-norm whose squares cannot overflow or vanish.
class Norm {
 public:
  void add(double value) {
    if (value == 0 || (std::abs(value) > 1e-100 && std::abs(value) < 1e100)) {
      squares_ += value * value;
    } else {
      extreme_squares_ += static_cast<long double>(value) * value;
    }
  }

  void merge(const Norm& other) {
    squares_ += other.squares_;
    extreme_squares_ += other.extreme_squares_;
  }

  /// Collective.
  [[nodiscard]] double total(const Communicator& group) const {
    const auto own = static_cast<double>(std::sqrt(squares_ + extreme_squares_));
    if (group.any(!std::isfinite(own))) return HUGE_VAL;
    const double largest = group.reduced(own, Reduce::max);
    return largest == 0 ? 0 : largest * std::sqrt(group.reduced((own / largest) * (own / largest), Reduce::sum));
  }

 private:
  double squares_ = 0;
  long double extreme_squares_ = 0;
};

}  // namespace exastep
