#include "analysis/closed_heat.hpp"

#include "analysis/closed_components.hpp"
#include "analysis/node_walk.hpp"

namespace exastep {

bool has_closed_components(Model& model) {
  return model.field.group().any(!std::ranges::all_of(draining_components(model).fragments(), &Component::drains));
}

void restore_closed_heat(Model& model, double mass) {
  Components& components = draining_components(model);
  for (BlockOperator& op : model.operators) {
    for (const Box& box : patch_boxes(op.owned())) {
      const LocalSystem system = op.fetch(box);
      const Patch anchor = op.block().spare().read(box);
      components.for_each_run(op.owned(), box, [&](const Box& nodes, Component& component) {
        if (component.drains) return;
        for_each_node(nodes, [&](const Point& at) {
          const Node node(model, op, system, at);
          const double capacity = node.share / node.inverse_capacity();
          component.sum += node.share * node.equation.rhs / mass - capacity * (system.field[at] - anchor[at]);
          component.weight += capacity;
        });
      });
    }
  }
  components.join();
  for (BlockOperator& op : model.operators) {
    for (const Box& box : patch_boxes(op.owned())) {
      const LocalSystem system = op.fetch(box);
      const Patch anchor = op.block().spare().read(box);
      Patch field(box);
      for_each_node(box, [&](const Point& at) {
        field[at] = system.field[at];
        if (system.conducts(at)) return;
        // A node that does not conduct is a component of its own.
        const Node node(model, op, system, at);
        if (!drains(node)) field[at] = anchor[at] + node.equation.rhs * node.inverse_capacity() / mass;
      });
      components.for_each_run(op.owned(), box, [&](const Box& nodes, const Component& component) {
        if (!component.drains)
          for_each_node(nodes, [&](const Point& at) { field[at] += component.sum / component.weight; });
      });
      op.block().field().write(field);
    }
  }
  model.field.wait_for_devices();
}

}  // namespace exastep
