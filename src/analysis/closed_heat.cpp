#include "analysis/closed_heat.hpp"

#include "analysis/closed_components.hpp"
#include "analysis/node_walk.hpp"

namespace exastep {

bool has_closed_parts(Model& model) {
  return model.engine.group().any(!std::ranges::all_of(draining_parts(model).pieces(), &ConductingPart::drains));
}

void restore_closed_heat(Model& model, double mass) {
  ConductingParts& parts = draining_parts(model);
  for (Block& block : model.engine.blocks()) {
    for (const Box& box : patch_boxes(block.owned())) {
      const LocalSystem system = block.fetch(box, model.equations);
      const Patch anchor = block.read(Quantity::spare, box);
      parts.for_each_run(block, box, [&](const Box& nodes, ConductingPart& part) {
        if (part.drains) return;
        for_each_node(nodes, [&](const Point& at) {
          const Node node(model, block, system, at);
          const double capacity = node.share / node.material.inverse_capacity;
          part.sum += node.share * node.balance.inflow / mass - capacity * (system.field[at] - anchor[at]);
          part.weight += capacity;
        });
      });
    }
  }
  parts.join();
  for (Block& block : model.engine.blocks()) {
    for (const Box& box : patch_boxes(block.owned())) {
      const LocalSystem system = block.fetch(box, model.equations);
      const Patch anchor = block.read(Quantity::spare, box);
      Patch field(box);
      for_each_node(box, [&](const Point& at) {
        field[at] = system.field[at];
        if (system.conducts(at)) return;
        // A node that does not conduct is a part of its own.
        const Node node(model, block, system, at);
        if (!drains(node)) field[at] = anchor[at] + node.balance.inflow * node.material.inverse_capacity / mass;
      });
      parts.for_each_run(block, box, [&](const Box& nodes, const ConductingPart& part) {
        if (!part.drains) for_each_node(nodes, [&](const Point& at) { field[at] += part.sum / part.weight; });
      });
      block.write(Quantity::current, field);
    }
  }
  model.engine.wait_for_devices();
}

}  // namespace exastep
