#pragma once

#include "linear/multigrid/geometric_levels.hpp"
#include "model/model.hpp"

namespace exastep::multigrid {

/// A block's equations, for the steps of conjugate gradients. Its spare field is the anchor or, in a compensated
/// solve, what the field's rounding has lost.
template <class Real>
System<Real> system_of(const BlockOperator& op, double mass, bool compensated = false) {
  const Real* spare = op.block().spare().data<Real>();
  return {std::get<Operator<Real>>(op.setup().op),
          op.setup().signature,
          static_cast<Real>(mass),
          op.block().field().data<Real>(),
          spare,
          compensated ? spare : nullptr};
}

inline Indexing indexing_of(const BlockOperator& op) {
  const Layout& layout = op.block().layout();
  return {layout.origin, {1, layout.stride[1], layout.stride[2]}};
}

/// Calls `visit(Real(), op, fine)` for each of this rank's operators, and its block of the finest level.
template <class Visit>
void for_each_block(Model& model, Level& finest, Visit visit) {
  auto fine = finest.blocks().begin();
  for (const BlockOperator& op : model.operators) {
    with_real(model.field.precision(), [&](auto real) { visit(real, op, *fine); });
    ++fine;
  }
}

/// The model's equations, by volume and in f32.
struct Finest {
  std::unique_ptr<Level> level;
  GeometricEquations equations;
  double unit = 1;                ///< The level's equations are divided by this power of two, which brings them near 1.
  std::vector<ArrayList> arrays;  ///< Describe's sinks and couplings, if the level keeps them.
};

/// Collective. Fills those arrays.
void describe(Model& model, Finest& finest, double mass);

/// Collective. `mass` is as in System.
Finest make_finest(Workers& workers, Model& model, double mass);

}  // namespace exastep::multigrid
