#include "model/changing_data.hpp"

#include "base/phase.hpp"
#include "model/load.hpp"

namespace exastep {
namespace {

/// What holds a node: below this, one bit for each held side that it lies on; from this on, a fixed region.
constexpr Index first_region = Index{1} << max_sides;

std::vector<const Field*> fields_of(const Problem& problem, Index holder) {
  if (holder >= first_region) return {&problem.fixed[holder - first_region].value};
  std::vector<const Field*> fields;
  for (int side = 0; side < max_sides; ++side) {
    const std::optional<Field>& value = problem.sides[side].value;
    if ((holder >> side & 1) != 0 && value) fields.push_back(&*value);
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
  const Domain& domain = model.engine.domain();
  model.engine.group().agree([&] {
    for (Block& block : model.engine.blocks()) {
      BlockData& data = blocks_.emplace_back();
      data.block = &block;
      for (const Image& image : domain.images(block.layout().box)) {
        for (int side = 0; side < max_sides; ++side) {
          if (model.equations.walls[side] != WallKind::fed || !model.problem.sides[side].changes()) continue;
          for (const Box& nodes : patch_boxes(domain.on_side(image.original, side))) {
            data.feeds[side].emplace_back(model, side, nodes, image.shift());
          }
        }
        for (const Box& box : patch_boxes(image.original)) find_held(data, box, image.shift());
      }
    }
  });
}

void ChangingData::find_held(BlockData& data, const Box& box, const Point& shift) const {
  const Problem& problem = model_.problem;
  const Layout layout = Layout::dense(box);
  std::vector<Index> marks(box.cells());
  for (int side = 0; side < max_sides; ++side) {
    if (model_.equations.walls[side] != WallKind::held) continue;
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
    data.held.push_back(shifted(nodes, shift));
    std::vector<Holder>& holders = data.holders.emplace_back();
    for (const Field* field : fields) holders.push_back({field, field->sample(nodes)});
  });
}

void ChangingData::write_source(Block& block, double time) const {
  const Course* course = model_.problem.source.course();
  if (course == nullptr) return;
  if (course->uniform) {
    block.fill(Quantity::source, model_.engine.domain().reach(block.owned(), model_.engine.placement().halo),
               source_terms(model_, box_at({}), time).values.front());
    return;
  }
  for (const Image& image : model_.engine.domain().images(block.layout().box)) {
    for (const Box& box : patch_boxes(image.original)) {
      Patch patch = source_terms(model_, box, time);
      patch.move_to(shifted(box, image.shift()));
      block.write(Quantity::source, patch);
    }
  }
}

void ChangingData::write_walls(BlockData& data, double time) const {
  for (int side = 0; side < max_sides; ++side) {
    if (data.feeds[side].empty()) continue;
    for (WallFeed& feed : data.feeds[side]) feed.write(time, data.block->wall(side));
    data.block->send_wall(side, model_.problem.sides[side].transfer.changes());
  }
}

void ChangingData::write_held(BlockData& data, double time) const {
  if (data.held.empty()) return;
  std::vector<double> values;
  for (std::vector<Holder>& holders : data.holders) {
    const std::size_t first = values.size();
    values.resize(first + holders.front().values.values.size());
    int before = 0;
    for (Holder& holder : holders) {
      if (holder.field->changes()) holder.values = holder.field->sample(holder.values.box(), time);
      double* mean = &values[first];
      for_each_node(holder.values.box(), [&](const Point& at) {
        const double own = checked_level(model_.problem.grid, *holder.field, holder.values[at],
                                         model_.engine.stored_precision(), at, time);
        *mean = mean_with(own, *mean, before);
        ++mean;
      });
      ++before;
    }
  }
  data.block->write_held(data.held, values);
}

void ChangingData::set_time(double time) {
  if (std::exchange(time_, time) == time) return;
  const Phase phase("data");
  model_.engine.group().agree([&] {
    for (BlockData& data : blocks_) {
      write_source(*data.block, time);
      write_walls(data, time);
      write_held(data, time);
    }
    model_.engine.wait_for_devices();
  });
}

}  // namespace exastep
