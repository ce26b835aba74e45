#include "analysis/face_fluxes.hpp"

#include "backend/node_fluxes.hpp"
#include "base/threads.hpp"
#include "equation/field_checks.hpp"
#include "equation/slope.hpp"

namespace exastep {
namespace {

/// What a side that holds a point supplies to it, as in the record's fluxes but by the point's own volume.
double supplied_by(int side, const Model& model, const LocalSystem& system, const Point& at) {
  double rise = 0;
  for (int other = 0; other < max_sides; ++other) {
    const Boundary<double>& boundary = system.op.boundaries[other];
    const std::optional<Field>& level = model.problem.sides[other].value;
    if (boundary.dirichlet && boundary.position == at[other / 2] && level->changes())
      rise += slope_of(*level, model.problem.grid, at, model.time);
  }
  const Surveyed<double> block{system.signature, system.op, system.field.values.data(), 0, 0};
  const FluxData data{.rises = &rise, .capacity = model.unit * uniform_property(model.problem.capacity)};
  double supplied = 0;
  add_flux(block, data, side, at.data(), 0, [&](int sum, double term) { supplied += sum == flux_sums ? term : 0; });
  return supplied / model.problem.grid.share(at);
}

}  // namespace

Patch FaceFluxes::on_faces(const BlockOperator& op, const Box& box, int axis) const {
  const Grid& grid = model.problem.grid;
  const LocalSystem system = op.fetch(box);
  const auto along_axis = [&](const Point& at, int side) {
    const auto equation = wide_equation<OneNode>(system.op, system.signature, at.data(), system.inner.contains(at));
    const NodeInflows<double> inflows{system.op, equation, at.data(), &system.field[at], nullptr};
    const double sign = side % 2 == 0 ? 1 : -1;
    double inflow = inflows.through_face(side) + inflows.through_boundary(side);
    if (at[axis] == grid.domain.boundary_position(side)) {
      inflow += sign * drops[axis] * equation.weight[side];
      if (system.op.boundaries[side].dirichlet && !op.is_fixed(at)) inflow = supplied_by(side, model, system, at);
    }
    return sign * inflow * grid.share(axis, at[axis]) * grid.spacing(axis) / model.unit;
  };
  Patch faces(box.with(axis, box.lo[axis], box.hi[axis] + 1));
  const std::vector<Box> parts = slabs_of(box, 4096);
  in_parallel(std::ssize(parts), [&](Index part) {
    for_each_node(parts[part], [&](const Point& at) {
      double* below = &faces[at];
      *below = along_axis(at, 2 * axis);
      if (at[axis] + 1 == box.hi[axis]) below[faces.layout.stride[axis]] = along_axis(at, 2 * axis + 1);
    });
  });
  return faces;
}

Patch FaceFluxes::at_nodes(const BlockOperator& op, const Box& box, int axis) const {
  const Patch faces = on_faces(op, box, axis);
  Patch nodes(box);
  for_each_node(box, [&](const Point& at) {
    const double below = faces[at];
    const double above = (&faces[at])[faces.layout.stride[axis]];
    nodes[at] = (below + above) / 2;
    if (model.problem.grid.share(axis, at[axis]) < 1) nodes[at] = at[axis] == 0 ? below : above;
  });
  return nodes;
}

}  // namespace exastep
