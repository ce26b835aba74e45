#include "linear/multigrid/finest.hpp"

#include <bit>
#include <cmath>

#include "backend/items/kind_steps.hpp"

#include "analysis/conductances.hpp"

namespace exastep::multigrid {
namespace {

using BoundarySinks = std::array<double, max_sides>;

/// Empty if the sink varies along some boundary.
std::optional<BoundarySinks> uniform_sinks(Model& model) {
  const auto ranges = side_sinks(model).ranges;
  BoundarySinks sinks{};
  for (int side = 0; side < max_sides; ++side) {
    if (ranges[side].least < ranges[side].greatest) return std::nullopt;
    sinks[side] = std::max(0.0, ranges[side].greatest);
  }
  return sinks;
}

Axes plain_axes(const Domain& domain, const Equation& equation) {
  Axes axes;
  for (int axis = 0; axis < domain.dims; ++axis) {
    const Index points = domain.points[axis];
    Axis& own = axes[axis];
    own = {std::vector(points, equation.weight[axis]), std::vector(points, 1.0), std::vector(points, 0.0)};
    // A node that is its own periodic neighbour gets nothing from that.
    if (!domain.periodic[axis] || points == 1) own.face[0] = 0;
    if (!domain.periodic[axis] && points > 1) own.share.front() = own.share.back() = 1 / equation.inner_factor;
  }
  return axes;
}

/// A Dirichlet boundary's nodes get no share, which takes them out of all equation, and the faces to them become sinks
/// of their neighbours.
void add_boundaries(const Domain& domain, const Equation& equation, const BoundarySinks& sinks, Axes& axes) {
  for (int side = 0; side < 2 * domain.dims; ++side) {
    if (!domain.is_boundary(side)) continue;
    Axis& axis = axes[side / 2];
    const Index boundary = domain.boundary_position(side);
    axis.sink[boundary] += sinks[side] * axis.share[boundary];
    if (equation.boundaries[side] != BoundaryKind::dirichlet || domain.points[side / 2] == 1) continue;
    const Index inner = side % 2 == 0 ? boundary + 1 : boundary - 1;
    axis.sink[inner] += std::exchange(axis.face[std::max(boundary, inner)], 0);
  }
  for (int side = 0; side < 2 * domain.dims; ++side) {
    if (!domain.is_boundary(side) || equation.boundaries[side] != BoundaryKind::dirichlet) continue;
    axes[side / 2].share[domain.boundary_position(side)] = axes[side / 2].sink[domain.boundary_position(side)] = 0;
  }
}

/// About the geometric mean of the conductivities.
double typical_conductivity(Model& model, Level& level) {
  for_each_block(model, level, [&]<class Real>(Real, const BlockOperator& op, const LevelBlock& fine) {
    const Weigh<Real> weigh{system_of<Real>(op, 0)};
    level.add(fine, fine.task(weigh, fine.owned()));
  });
  level.flush();
  const Sums sums = level.workers().take_sums();
  return sums[1] > 0 ? std::exp2(-std::round(sums[0] / sums[1])) : 1;
}

/// The nodal form's arrays.
struct NodeArrays {
  DeviceVector<float> resistance;
  DeviceVector<float> sink;
};

/// Gives a block the tabled form, unless its nodes are of too many kinds.
bool tabulate(LevelBlock& fine, const NodeArrays& nodes) {
  Device& device = fine.device();
  const Index size = fine.layout().size;
  const DeviceVector<Shared> table(device, FindKinds::most_kinds + 1);
  DeviceVector<unsigned char> kinds(device, size);
  std::vector<Shared> pairs;
  // A sample finds the common kinds, which a GPU's threads can then read from their caches.
  for (const Index stride : {61, 1}) {
    const FindKinds step{reinterpret_cast<const unsigned*>(nodes.resistance.data()),
                         reinterpret_cast<const unsigned*>(nodes.sink.data()), stride, table.data(), kinds.data()};
    for_each_item(device, step, divide_up(size, stride));
    pairs = table.download();
    if (pairs.back() != 0) return false;
  }
  const auto upload_half = [&](int shift) {
    std::vector<float> values;
    values.reserve(pairs.size());
    for (const Shared pair : pairs) values.push_back(std::bit_cast<float>(static_cast<unsigned>(pair >> shift)));
    return fine.upload(values);
  };
  fine.a.form = Form::tabled;
  fine.a.resistance = upload_half(0);
  fine.a.sink = upload_half(32);
  fine.a.kinds = fine.keep(std::move(kinds));
  fine.a.kind_count = static_cast<int>(std::find(pairs.begin() + 1, pairs.end(), 0) - pairs.begin());
  return true;
}

void describe_nodes(Model& model, Level& level, double mass, double unit) {
  std::list<NodeArrays> arrays;
  ArrayList resistances;
  ArrayList sinks;
  for_each_block(model, level, [&]<class Real>(Real, const BlockOperator& op, LevelBlock& fine) {
    arrays.push_back({{fine.device(), fine.layout().size}, {fine.device(), fine.layout().size}});
    resistances.push_back(arrays.back().resistance.data());
    sinks.push_back(arrays.back().sink.data());
    const Describe<Real> describe{fine.a, system_of<Real>(op, mass), unit, HUGE_VALF, resistances.back(), sinks.back()};
    level.add(fine, fine.task(describe, fine.owned()));
  });
  level.flush();
  level.exchange(resistances);
  level.exchange(sinks);
  level.workers().wait();
  auto own = arrays.begin();
  for (LevelBlock& fine : level.blocks()) {
    NodeArrays& nodes = *own++;
    if (tabulate(fine, nodes)) continue;
    fine.a.form = Form::nodal;
    fine.a.resistance = fine.keep(std::move(nodes.resistance));
    fine.a.sink = fine.keep(std::move(nodes.sink));
  }
}

}  // namespace

Finest make_finest(Workers& workers, Model& model, double mass) {
  const Equation& equation = model.equation;
  const Domain& domain = model.field.domain();
  const Signature& signature = equation.signature;
  Finest finest{std::make_unique<Level>(workers, domain, model.field.placement().subdomains),
                {equation.weight, std::nullopt, 0}};
  Axes axes = plain_axes(domain, equation);
  const std::optional<BoundarySinks> sinks = uniform_sinks(model);
  if (sinks && !couplings_vary(signature)) {
    add_boundaries(domain, equation, *sinks, axes);
    finest.equations.axes = axes;
    finest.equations.mass = static_cast<float>(mass + equation.slots[Coefficient::absorption].constant);
  }
  for (LevelBlock& fine : finest.level->blocks()) {
    upload_axes(axes, domain, fine);
    fine.a.mass = finest.equations.mass;
  }
  if (finest.equations.axes) return finest;
  if (signature.varies(Coefficient::conductivity)) finest.unit = typical_conductivity(model, *finest.level);
  describe_nodes(model, *finest.level, mass, finest.unit);
  return finest;
}

}  // namespace exastep::multigrid
