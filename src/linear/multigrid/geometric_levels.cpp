#include "linear/multigrid/geometric_levels.hpp"

#include <set>

namespace exastep::multigrid {
namespace {

/// Summed faces conduct twice as well as those of a grid of twice the spacing. Undoing all of that would overshoot
/// where the error is not smooth.
constexpr double halved_face_factor = 1 / 1.8;
/// A block that is thinner has halos deeper than itself.
constexpr Index least_extent = 4;

/// Where the blocks begin along each axis, and where the last one ends.
using Cuts = std::array<std::vector<Index>, 3>;

Cuts cuts_of(const Level& level) {
  Cuts cuts;
  for (int axis = 0; axis < 3; ++axis) {
    std::set<Index> positions{level.domain().points[axis]};
    for (const Subdomain& part : level.parts()) positions.insert(part.box.lo[axis]);
    cuts[axis].assign(positions.begin(), positions.end());
  }
  return cuts;
}

/// Point smoothing leaves the error rough along a weak axis, so that axis waits until the others have come down to it.
std::array<int, 3> axes_to_halve(const Domain& domain, const std::array<double, 3>& strength) {
  double strongest = 0;
  for (int axis = 0; axis < domain.dims; ++axis) {
    if (domain.points[axis] > 1) strongest = std::max(strongest, strength[axis]);
  }
  std::array<int, 3> halved{};
  for (int axis = 0; axis < domain.dims; ++axis) {
    halved[axis] = domain.points[axis] > 1 && 2 * strength[axis] >= strongest ? 1 : 0;
  }
  return halved;
}

Index thinnest(const std::vector<Index>& cuts) {
  Index least = cuts.back();
  for (std::size_t i = 1; i < cuts.size(); ++i) least = std::min(least, cuts[i] - cuts[i - 1]);
  return least;
}

/// Drops every other cut of the thinnest axis, until the blocks are large enough.
Cuts merged(Cuts cuts, const Workers& workers) {
  const Index nodes = cuts[0].back() * cuts[1].back() * cuts[2].back();
  for (;;) {
    std::vector<Index>* chosen = nullptr;
    Index parts = 1;
    for (std::vector<Index>& own : cuts) {
      parts *= std::ssize(own) - 1;
      if (own.size() > 2 && (chosen == nullptr || thinnest(own) < thinnest(*chosen))) chosen = &own;
    }
    const bool large = nodes >= parts * workers.least_block_nodes() && nodes > workers.most_dense_nodes();
    if (chosen == nullptr || (large && thinnest(*chosen) >= least_extent)) return cuts;
    // An odd block at the end joins the pair before it.
    std::vector<Index> kept;
    for (std::size_t i = 0; i + 2 < chosen->size(); i += 2) kept.push_back((*chosen)[i]);
    kept.push_back(chosen->back());
    *chosen = kept;
  }
}

/// The blocks that lie between `cuts`. Each goes to the owner of its first node.
Decomposition merge_parts(const Decomposition& scattered, const Cuts& cuts) {
  Decomposition parts;
  for (Subdomain part : scattered) {
    bool leads = true;
    for (int axis = 0; axis < 3; ++axis) {
      const auto next = std::ranges::upper_bound(cuts[axis], part.box.lo[axis]);
      leads = leads && *(next - 1) == part.box.lo[axis];
      part.box.hi[axis] = *next;
    }
    if (leads) parts.push_back(part);
  }
  return parts;
}

/// The geometry of one coarsening.
struct Halving {
  std::array<int, 3> halved;
  std::array<std::vector<Index>, 3> firsts;  ///< The first fine node of each coarse one.
  std::array<double, 3> face_factor{};
  Domain domain;
  Decomposition scattered;
  Cuts cuts;

  Halving(const Level& fine, const std::array<double, 3>& strength)
      : halved(axes_to_halve(fine.domain(), strength)),
        domain(fine.domain()),
        scattered(fine.parts()),
        cuts(cuts_of(fine)) {
    for (int axis = 0; axis < 3; ++axis) {
      for (std::size_t i = 1; i < cuts[axis].size(); ++i) {
        for (Index at = cuts[axis][i - 1]; at < cuts[axis][i]; at += 1 + halved[axis]) firsts[axis].push_back(at);
      }
      const auto coarsen = [&](Index& at) { at = std::ranges::lower_bound(firsts[axis], at) - firsts[axis].begin(); };
      std::ranges::for_each(cuts[axis], coarsen);
      for (Subdomain& part : scattered) {
        coarsen(part.box.lo[axis]);
        coarsen(part.box.hi[axis]);
      }
      coarsen(domain.points[axis]);
      // A lone node's face leads to a boundary, or to itself.
      if (domain.points[axis] > 1) face_factor[axis] = halved[axis] != 0 ? halved_face_factor : 1;
    }
  }

  [[nodiscard]] Pairing pairing(const LevelBlock& fine, const LevelBlock& inlet) const {
    const auto& [lo, hi] = fine.owned();
    return {
        {lo[0], lo[1], lo[2]}, {hi[0], hi[1], hi[2]}, {halved[0], halved[1], halved[2]}, inlet.indexing_from_corner()};
  }
};

void store_sums(Level& fine, const Halving& halving, Coarsening& coarse) {
  const int dims = fine.domain().dims;
  // The faces, then the sinks.
  std::vector<ArrayList> summed(dims + 1);
  auto inlet = coarse.inlets().begin();
  for (const LevelBlock& block : fine.blocks()) {
    Coarsen step{block.a, halving.pairing(block, *inlet), {}, {}, summed[dims].emplace_back(inlet->make_array())};
    for (int axis = 0; axis < dims; ++axis) {
      step.face_factor[axis] = static_cast<float>(halving.face_factor[axis]);
      step.face[axis] = summed[axis].emplace_back(inlet->make_array());
    }
    coarse.sums.push_back({step, {{}, inlet++->owned().shape()}});
  }
  for (int which = 0; which <= dims; ++which) {
    ArrayList arrays = summed[which];
    if (coarse.gathering) {
      arrays.clear();
      for (LevelBlock& block : coarse.level->blocks()) arrays.push_back(block.make_array());
    }
    coarse.summed.emplace_back(summed[which], arrays);
    auto array = arrays.begin();
    for (LevelBlock& block : coarse.level->blocks()) {
      block.a.form = Form::stored;
      (which < dims ? block.a.face[which] : block.a.sink) = *array++;
    }
  }
  coarse.sum_equations(fine);
}

}  // namespace

Coarsening coarsen_geometric(Level& fine, GeometricEquations& equations) {
  const Halving halving(fine, equations.strength);
  const Decomposition parts = merge_parts(halving.scattered, merged(halving.cuts, fine.workers()));
  Coarsening coarse;
  coarse.level = std::make_unique<Level>(fine.workers(), halving.domain, parts);
  if (parts.size() < fine.parts().size())
    coarse.gathering = std::make_unique<Gathering>(*coarse.level, halving.scattered);

  for (int axis = 0; axis < halving.domain.dims; ++axis) {
    // But for a factor that all axes share.
    equations.strength[axis] *= halving.face_factor[axis] / (1 + halving.halved[axis]);
    if (!equations.axes) continue;
    Axis& own = (*equations.axes)[axis];
    own = own.coarsened(halving.firsts[axis], halving.face_factor[axis]);
  }
  if (equations.axes) {
    for (LevelBlock& block : coarse.level->blocks()) {
      upload_axes(*equations.axes, halving.domain, block);
      block.a.mass = equations.mass;
    }
  } else {
    store_sums(fine, halving, coarse);
  }
  coarse.invert_diagonal();

  auto inlet = coarse.inlets().begin();
  for (const LevelBlock& block : fine.blocks()) {
    const Pairing pairing = halving.pairing(block, *inlet);
    coarse.restrictions.push_back(
        block.task(Restrict{block.a, pairing, block.rhs, block.correction, inlet->scaling, inlet->rhs}, block.owned()));
    coarse.prolongations.push_back(
        block.task(Prolong{block.indexing(), pairing, inlet++->correction, block.correction}, block.owned()));
  }
  return coarse;
}

}  // namespace exastep::multigrid
