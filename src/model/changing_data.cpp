#include "model/changing_data.hpp"

#include "base/phase.hpp"
#include "model/load.hpp"

namespace exastep {
namespace {

/// What gives a node its value: below this, one bit for each Dirichlet side that it lies on; from this on, a fixed
/// region.
constexpr Index first_region = Index{1} << max_sides;

std::vector<const Field*> fields_of(const Problem& problem, Index origin) {
  if (origin >= first_region) return {&problem.fixed[origin - first_region].value};
  std::vector<const Field*> fields;
  for (int side = 0; side < max_sides; ++side) {
    const std::optional<Field>& value = problem.sides[side].value;
    if ((origin >> side & 1) != 0 && value) fields.push_back(&*value);
  }
  return fields;
}

/// Grows a box from its first node, along one axis after the other, while the nodes are marked alike. Clears them.
Box take_box(std::vector<Index>& marks, const Layout& layout, const Point& first) {
  const Index mark = marks[layout.index(first)];
  Box box = box_at(first);
  for (int axis = 0; axis < 3; ++axis) {
    for (bool alike = true; alike && box.hi[axis] < layout.box.hi[axis];) {
      for_each_node(box.with(axis, box.hi[axis], box.hi[axis] + 1),
                    [&](const Point& at) { alike = alike && marks[layout.index(at)] == mark; });
      if (alike) ++box.hi[axis];
    }
  }
  for_each_node(box, [&](const Point& at) { marks[layout.index(at)] = 0; });
  return box;
}

}  // namespace

ChangingData::ChangingData(Model& model) : model_(model) {
  const Domain& domain = model.field.domain();
  model.field.group().agree([&] {
    for (BlockOperator& op : model.operators) {
      BlockData& data = blocks_.emplace_back();
      data.op = &op;
      for (const Image& image : domain.images(op.block().layout().box)) {
        for (int side = 0; side < max_sides; ++side) {
          if (model.equation.boundaries[side] != BoundaryKind::robin || !model.problem.sides[side].changes()) continue;
          for (const Box& nodes : patch_boxes(domain.on_side(image.original, side))) {
            data.robin_samplers[side].emplace_back(model, side, nodes, image.shift());
          }
        }
        for (const Box& box : patch_boxes(image.original)) find_dirichlet(data, box, image.shift());
      }
    }
  });
}

void ChangingData::find_dirichlet(BlockData& data, const Box& box, const Point& shift) const {
  const Problem& problem = model_.problem;
  const Layout layout = Layout::dense(box);
  std::vector<Index> marks(box.cells());
  for (int side = 0; side < max_sides; ++side) {
    if (model_.equation.boundaries[side] != BoundaryKind::dirichlet) continue;
    for_each_node(problem.grid.domain.on_side(box, side),
                  [&](const Point& at) { marks[layout.index(at)] |= 1 << side; });
  }
  for_each_fixed(problem, box, [&](std::size_t region, const Point& at) {
    marks[layout.index(at)] = first_region + static_cast<Index>(region);
  });

  for_each_node(box, [&](const Point& at) {
    if (marks[layout.index(at)] == 0) return;
    const std::vector<const Field*> fields = fields_of(problem, marks[layout.index(at)]);
    const Box nodes = take_box(marks, layout, at);
    if (std::none_of(fields.begin(), fields.end(), [](const Field* field) { return field->changes(); })) return;
    data.dirichlet.push_back(shifted(nodes, shift));
    std::vector<DirichletData>& origins = data.origins.emplace_back();
    for (const Field* field : fields) origins.push_back({field, field->sample(nodes)});
  });
}

void ChangingData::write_source(BlockOperator& op, double time) const {
  const TimeDependence* dependence = model_.problem.source.time_dependence();
  if (dependence == nullptr) return;
  if (model_.equation.expression) {
    op.set_time(time);
    return;
  }
  constexpr Coefficient source = Coefficient::source;
  if (dependence->uniform && model_.equation.signature.slots[source] == SlotKind::stored) {
    op.array(source).fill(model_.field.domain().reach(op.owned(), model_.field.placement().halo),
                          source_terms(model_, box_at({}), time).values.front());
    return;
  }
  for (const Image& image : model_.field.domain().images(op.block().layout().box)) {
    for (const Box& box : patch_boxes(op.nodes_to_write(source, image.original))) {
      Patch patch = source_terms(model_, box, time);
      patch.move_to(shifted(box, image.shift()));
      op.write(source, std::move(patch));
    }
  }
}

void ChangingData::write_boundaries(BlockData& data, double time) const {
  for (int side = 0; side < max_sides; ++side) {
    if (data.robin_samplers[side].empty()) continue;
    for (RobinSampler& sampler : data.robin_samplers[side]) sampler.write(time, data.op->robin(side));
    data.op->send_robin(side, model_.problem.sides[side].transfer.changes());
  }
}

void ChangingData::write_dirichlet(BlockData& data, double time) const {
  if (data.dirichlet.empty()) return;
  std::vector<double> values;
  for (std::vector<DirichletData>& origins : data.origins) {
    const std::size_t first = values.size();
    values.resize(first + origins.front().values.values.size());
    int before = 0;
    for (DirichletData& origin : origins) {
      if (origin.field->changes()) origin.values = origin.field->sample(origin.values.box(), time);
      double* mean = &values[first];
      for_each_node(origin.values.box(), [&](const Point& at) {
        const double own = checked_level(model_.problem.grid, *origin.field, origin.values[at],
                                         model_.field.stored_precision(), at, time);
        *mean = mean_with(own, *mean, before);
        ++mean;
      });
      ++before;
    }
  }
  data.op->block().write(data.dirichlet, values);
}

void ChangingData::set_time(double time) {
  if (std::exchange(time_, time) == time) return;
  const Phase phase("data");
  model_.field.group().agree([&] {
    for (BlockData& data : blocks_) {
      write_source(*data.op, time);
      write_boundaries(data, time);
      write_dirichlet(data, time);
    }
    model_.field.wait_for_devices();
  });
}

}  // namespace exastep
