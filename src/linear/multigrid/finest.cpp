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

/// A block's share of Finest::arrays.
using NodeArrays = std::vector<DeviceVector<float>>;

/// Gives a block the tabled form, unless its nodes are of too many kinds.
bool tabulate(LevelBlock& fine, const NodeArrays& nodes) {
  Device& device = fine.device();
  const Index size = fine.layout().size;
  const DeviceVector<Shared> table(device, FindKinds::most_kinds + 1);
  DeviceVector<unsigned char> kinds(device, size);
  std::vector<Shared> pairs;
  // A sample finds the common kinds, which a GPU's threads can then read from their caches.
  for (const Index stride : {61, 1}) {
    const FindKinds step{reinterpret_cast<const unsigned*>(nodes[1].data()),
                         reinterpret_cast<const unsigned*>(nodes[0].data()), stride, table.data(), kinds.data()};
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

/// Gives the level the form that holds the model's couplings in the least memory. Placed ones may change, and so get no
/// table.
void hold_couplings(Model& model, Finest& finest, double mass) {
  const Signature& signature = model.equation.signature;
  Level& level = *finest.level;
  finest.arrays.resize(signature.on_faces ? 1 + signature.dims : 2);
  std::list<NodeArrays> made;
  for (const LevelBlock& fine : level.blocks()) {
    NodeArrays& own = made.emplace_back();
    for (ArrayList& list : finest.arrays) list.push_back(own.emplace_back(fine.device(), fine.layout().size).data());
  }
  describe(model, finest, mass);
  level.workers().wait();
  const bool may_change = model.problem.conductivity.is_placed() || model.problem.absorption.is_placed();
  if (!may_change) finest.arrays.clear();
  auto own = made.begin();
  for (LevelBlock& fine : level.blocks()) {
    NodeArrays& nodes = *own++;
    if (!may_change && tabulate(fine, nodes)) continue;
    fine.a.form = signature.on_faces ? Form::stored : Form::nodal;
    fine.a.sink = fine.keep(std::move(nodes[0]));
    for (std::size_t i = 1; i < nodes.size(); ++i)
      (signature.on_faces ? fine.a.face[i - 1] : fine.a.resistance) = fine.keep(std::move(nodes[i]));
  }
}

}  // namespace

void describe(Model& model, Finest& finest, double mass) {
  Level& level = *finest.level;
  if (model.equation.signature.varies(Coefficient::conductivity)) finest.unit = typical_conductivity(model, level);
  std::size_t number = 0;
  for_each_block(model, level, [&]<class Real>(Real, const BlockOperator& op, LevelBlock& fine) {
    Describe<Real> step{fine.a, system_of<Real>(op, mass), finest.unit, HUGE_VALF, finest.arrays[0][number], {}};
    for (std::size_t i = 1; i < finest.arrays.size(); ++i) step.couplings[i - 1] = finest.arrays[i][number];
    level.add(fine, fine.task(step, fine.owned()));
    ++number;
  });
  level.flush();
  for (const ArrayList& list : finest.arrays) level.exchange(list);
}

Finest make_finest(Workers& workers, Model& model, double mass) {
  const Equation& equation = model.equation;
  const Domain& domain = model.field.domain();
  const Signature& signature = equation.signature;
  Finest finest{std::make_unique<Level>(workers, domain, model.field.placement().subdomains),
                {equation.weight, std::nullopt, 0},
                1,
                {}};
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
  if (!finest.equations.axes) hold_couplings(model, finest, mass);
  return finest;
}

}  // namespace exastep::multigrid
