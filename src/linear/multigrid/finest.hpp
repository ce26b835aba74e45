#pragma once

#include "sweep/sweeps.hpp"
#include "linear/multigrid/geometric_levels.hpp"

namespace exastep::multigrid {

/// A block's equations, for the steps of conjugate gradients. Its spare field is the anchor or, in a compensated
/// solve, what the field's rounding has lost.
template <class Real>
System<Real> system_of(const Block& block, double mass, bool compensated = false) {
  Terms terms = block.setup().terms;
  terms.steady = terms.averaging = false;  // Both only change how a sweep would use the residual.
  const auto* spare = reinterpret_cast<const Real*>(block.spare_field());
  System<Real> system{std::get<Operator<Real>>(block.setup().op),
                      terms,
                      static_cast<Real>(mass),
                      reinterpret_cast<const Real*>(block.field()),
                      spare,
                      compensated ? spare : nullptr,
                      {}};
  for (int side = 0; side < max_sides; ++side)
    system.ambient[side] = reinterpret_cast<const Real*>(block.ambient_of(side));
  return system;
}

inline Indexing indexing_of(const Block& block) {
  const Layout& layout = block.layout();
  return {layout.origin, {1, layout.stride[1], layout.stride[2]}};
}

/// Calls `visit(Real(), block, piece)` for each of this rank's blocks, and its piece of the finest level.
template <class Visit>
void for_each_block(Engine& engine, Level& finest, Visit visit) {
  auto piece = finest.pieces().begin();
  for (Block& block : engine.blocks()) {
    with_real(engine.precision(), [&](auto real) { visit(real, block, *piece); });
    ++piece;
  }
}

/// Whether the finest level keeps arrays of couplings, whatever its walls.
inline bool varies_by_node(const Terms& terms) {
  return terms.resistance_field || terms.capacity_field || terms.held_mask;
}

/// The engine's equations, by volume and in f32.
struct Finest {
  std::unique_ptr<Level> level;
  BoxEquations equations;
  double unit = 1;  ///< The level's equations are divided by this power of two, which brings them near 1.
};

/// Collective. `mass` is as in System.
Finest make_finest(Workers& workers, Engine& engine, const Equations& equations, double mass);

}  // namespace exastep::multigrid
