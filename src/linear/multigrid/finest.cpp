#include "linear/multigrid/finest.hpp"

#include <cmath>

namespace exastep::multigrid {
namespace {

using WallLeaks = std::array<double, max_sides>;

/// Empty if the leak varies along some wall.
std::optional<WallLeaks> uniform_leaks(Engine& engine) {
  // The negated least, then the greatest.
  std::array<double, 2 * std::size_t{max_sides}> bounds{};
  bounds.fill(-HUGE_VAL);
  for (Block& block : engine.blocks()) {
    for (int side = 0; side < max_sides; ++side) {
      const Patch& leak = block.wall(side).leak;
      for_each_node(intersect(leak.box(), block.owned()), [&](const Point& at) {
        bounds[side] = std::max(bounds[side], -leak[at]);
        bounds[max_sides + side] = std::max(bounds[max_sides + side], leak[at]);
      });
    }
  }
  engine.group().reduce_all(bounds, Reduce::max);
  WallLeaks leaks{};
  for (int side = 0; side < max_sides; ++side) {
    if (-bounds[side] < bounds[max_sides + side]) return std::nullopt;
    leaks[side] = std::max(0.0, bounds[max_sides + side]);
  }
  return leaks;
}

Axes plain_axes(const Domain& domain, const Equations& equations) {
  Axes axes;
  for (int axis = 0; axis < domain.dims; ++axis) {
    const Index points = domain.points[axis];
    Axis& own = axes[axis];
    own = {std::vector(points, equations.weight[axis]), std::vector(points, 1.0), std::vector(points, 0.0)};
    // A node that is its own periodic neighbour gets nothing from that.
    if (!domain.periodic[axis] || points == 1) own.face[0] = 0;
    if (!domain.periodic[axis] && points > 1) own.share.front() = own.share.back() = 1 / equations.inner_factor;
  }
  return axes;
}

/// A held wall's nodes get no share, which takes them out of all equations, and their neighbours leak to them.
void add_walls(const Domain& domain, const Equations& equations, const WallLeaks& leaks, Axes& axes) {
  for (int side = 0; side < 2 * domain.dims; ++side) {
    if (!domain.is_wall(side)) continue;
    Axis& axis = axes[side / 2];
    const Index wall = domain.wall_position(side);
    axis.leak[wall] += leaks[side] * axis.share[wall];
    if (equations.walls[side] != WallKind::held || domain.points[side / 2] == 1) continue;
    const Index inner = side % 2 == 0 ? wall + 1 : wall - 1;
    axis.leak[inner] += std::exchange(axis.face[std::max(wall, inner)], 0);
  }
  for (int side = 0; side < 2 * domain.dims; ++side) {
    if (!domain.is_wall(side) || equations.walls[side] != WallKind::held) continue;
    axes[side / 2].share[domain.wall_position(side)] = axes[side / 2].leak[domain.wall_position(side)] = 0;
  }
}

/// About the geometric mean of the conductivities.
double typical_conductivity(Engine& engine, Level& level) {
  for_each_block(engine, level, [&]<class Real>(Real, const Block& block, const Piece& piece) {
    const Weigh<Real> weigh{indexing_of(block), system_of<Real>(block, 0).op.resistance};
    level.add(piece, piece.task(weigh, piece.owned()));
  });
  level.flush();
  const Sums sums = level.workers().take_sums();
  return sums[1] > 0 ? std::exp2(-std::round(sums[0] / sums[1])) : 1;
}

void describe_nodes(Engine& engine, Level& level, double mass, double unit) {
  ArrayList resistances;
  ArrayList leaks;
  for_each_block(engine, level, [&]<class Real>(Real, const Block& block, Piece& piece) {
    piece.a.form = Form::nodal;
    piece.a.resistance = resistances.emplace_back(piece.make_array());
    piece.a.leak = leaks.emplace_back(piece.make_array());
    const Describe<Real> describe{piece.a,   system_of<Real>(block, mass), unit,
                                  HUGE_VALF, resistances.back(),           leaks.back()};
    level.add(piece, piece.task(describe, piece.owned()));
  });
  level.flush();
  level.exchange(resistances);
  level.exchange(leaks);
}

}  // namespace

Finest make_finest(Workers& workers, Engine& engine, const Equations& equations, double mass) {
  const Domain& domain = engine.domain();
  const Terms& terms = equations.terms;
  Finest finest{std::make_unique<Level>(workers, domain, engine.placement().parts),
                {equations.weight, std::nullopt, 0}};
  Axes axes = plain_axes(domain, equations);
  const std::optional<WallLeaks> leaks = uniform_leaks(engine);
  if (leaks && !varies_by_node(terms)) {
    add_walls(domain, equations, *leaks, axes);
    finest.equations.axes = axes;
    finest.equations.mass = static_cast<float>(mass);
  }
  for (Piece& piece : finest.level->pieces()) {
    upload_axes(axes, domain, piece);
    piece.a.mass = finest.equations.mass;
  }
  if (finest.equations.axes) return finest;
  if (terms.resistance_field) finest.unit = typical_conductivity(engine, *finest.level);
  describe_nodes(engine, *finest.level, mass, finest.unit);
  return finest;
}

}  // namespace exastep::multigrid
