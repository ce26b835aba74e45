#include "linear/direct/pencils.hpp"

namespace exastep::direct {
namespace {

bool is_on_gpu(const Model& model) { return model.field.transport().site().on_gpu; }

/// One part for each device, all whole along `axis`.
Decomposition pencils_along(const Model& model, int axis, const Point& shape) {
  const Site& site = model.field.transport().site();
  const Index devices = Index{site.group.size()} * site.slots();
  Domain across{3, shape};
  across.points[axis] = 1;
  // Slabs serve both transforms, if there are enough planes to share out evenly.
  const bool takes_slabs = axis < 2 && shape[2] >= 4 * devices;
  const Point split = takes_slabs ? Point{1, 1, devices} : choose_split(across, devices);
  Decomposition parts = decompose(across, split, site.group.size(), site.slots());
  for (Subdomain& part : parts) part.box = part.box.with(axis, 0, shape[axis]);
  return parts;
}

}  // namespace

Index Pencils::nodes_on(Endpoint device) const {
  Index nodes = 0;
  for (const auto& [box, owner] : parts) nodes += owner == device ? box.cells() : 0;
  return nodes;
}

Box in_work_order(const Separation& separation, const Box& block) {
  const Box nodes = intersect(block, separation.nodes());
  Box box;
  for (int i = 0; i < 3; ++i) {
    const int axis = separation.order()[i];
    box = box.with(i, nodes.lo[axis] - separation.nodes().lo[axis], nodes.hi[axis] - separation.nodes().lo[axis]);
  }
  return box;
}

std::vector<Pencils> plan_pencils(const Model& model, const Separation& separation) {
  std::vector<Pencils> way(1);
  for (const auto& [block, owner] : model.field.placement().subdomains) {
    if (const Box box = in_work_order(separation, block); !box.empty()) way[0].parts.push_back({box, owner});
  }
  Point shape = in_work_order(separation, separation.nodes()).shape();
  for (int axis = 0; axis < 3 && !way[0].parts.empty(); ++axis) {
    if (std::ranges::any_of(way.back().parts,
                            [&](const Subdomain& part) { return part.box.extent(axis) < shape[axis]; }))
      way.push_back({pencils_along(model, axis, shape), std::nullopt, 1 - way.back().buffer});
    if (axis == 2 || shape[axis] == 1) continue;
    const Index modes = separation.modal_axis(separation.order()[axis]).shape().outputs;
    Pencils next{way.back().parts, axis, way.back().buffer};
    if (is_on_gpu(model) || modes != shape[axis]) next.buffer = 1 - next.buffer;
    for (Subdomain& part : next.parts) part.box.hi[axis] = modes;
    shape[axis] = modes;
    way.push_back(next);
  }
  return way;
}

std::array<Index, 2> buffer_sizes(const Model& model, const std::vector<Pencils>& way, Endpoint device) {
  std::array<Index, 2> sizes{};
  // A GPU solves the lines with the other buffer as its scratch.
  if (is_on_gpu(model)) sizes.fill(way.back().nodes_on(device));
  for (const Pencils& pencils : way) sizes[pencils.buffer] = std::max(sizes[pencils.buffer], pencils.nodes_on(device));
  return sizes;
}

}  // namespace exastep::direct
