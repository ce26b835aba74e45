#include "analysis/closed_components.hpp"

#include <fmt/format.h>

#include "analysis/node_walk.hpp"
#include "equation/field_checks.hpp"

namespace exastep {
namespace {

bool can_shift_sources(const Model& model) {
  return model.equation.signature.varies(Coefficient::source) && !is_half(model.field.stored_precision());
}

/// A smaller share of a component's sources and fluxes leaves a residual that is below the tolerance, or is rounding.
/// A larger one can be taken off the source only if each node has its own.
double harmless_imbalance(const Model& model) {
  if (can_shift_sources(model)) return most_imbalance(model);
  return std::max({model.problem.tolerance.value_or(0), 1e-9, 4 * epsilon_of(model.field.precision())});
}

/// Keeps the first in storage order of the components that have no steady state, so that any split names the same.
/// A component's sum is its net source, and its weight the same without the signs.
class FirstUnbalanced {
 public:
  explicit FirstUnbalanced(const Model& model) : model_(model), harmless_(harmless_imbalance(model)) {}

  void consider(const Component& component, bool conducts) {
    if (component.drains || std::abs(component.sum) <= harmless_ * component.weight) return;
    const Index place = Layout::dense(model_.field.domain().box()).index(component.node);
    if (place < place_) std::tie(place_, part_, conducts_) = std::tuple(place, component, conducts);
  }

  /// Collective.
  void refuse_if_any() const {
    const Communicator& group = model_.field.group();
    const Index first = group.reduced(place_, Reduce::min);
    group.agree([&] {
      if (first != none && first == place_) refuse();
    });
  }

 private:
  static constexpr Index none = std::numeric_limits<Index>::max();

  [[noreturn]] void refuse() const {
    const Problem& problem = model_.problem;
    const char* what = conducts_ ? "conductivity 0 cuts off the part around" : "conductivity 0 cuts off the node at";
    problem.conductivity.place().refuse(fmt::format(
        "{} {} from all that has a value or a transfer, and its net inflow is {:g}, so there is no steady "
        "state; make the source and the flux 0 there, or add a [time] table",
        what, position_text(problem.grid, part_.node), part_.sum * problem.grid.cell_volume() / model_.unit));
  }

  const Model& model_;
  double harmless_;
  Index place_ = none;
  Component part_;
  bool conducts_ = false;
};

/// Calls `visit(block, node)` for the nodes that may have a source, a sink or a given value.
template <class Visit>
void walk_open_nodes(Model& model, bool with_sources, Visit visit) {
  for (BlockOperator& op : model.operators) {
    for (const Box& patch : patch_boxes(op.owned())) {
      const bool whole = with_sources || model.equation.signature.has_interior_sinks() || op.count_fixed(patch) > 0;
      const Box skipped = whole ? Box{} : model.field.domain().away_from_boundaries(patch, 1);
      for (const Box& box : subtract(patch, skipped)) {
        const LocalSystem system = op.fetch(box);
        for_each_node(box, [&](const Point& at) { visit(op, Node(model, op, system, at)); });
      }
    }
  }
}

/// The least box around the nodes of closed components, for each of a block's patches that has any.
std::vector<Box> boxes_with_closed_nodes(Components& components, const BlockOperator& op) {
  std::vector<Box> boxes;
  for (const Box& patch : patch_boxes(op.owned())) {
    Box around{patch.hi, patch.lo};
    components.for_each_run(op.owned(), patch, [&](const Box& nodes, const Component& component) {
      for (int axis = 0; axis < 3 && !component.drains; ++axis) {
        around =
            around.with(axis, std::min(around.lo[axis], nodes.lo[axis]), std::max(around.hi[axis], nodes.hi[axis]));
      }
    });
    if (!around.empty()) boxes.push_back(around);
  }
  return boxes;
}

/// A sweep moves a node by its residual over its diagonal, and in a closed component the residuals, by volume, sum to
/// 0. So with these weights, sweeps keep the sum of the changes at 0.
void sum_changes(const Model& model, Components& components, BlockOperator& op, const Box& box) {
  const LocalSystem system = op.fetch(box);
  const Patch initial = model.problem.initial.sample(box);
  components.for_each_run(op.owned(), box, [&](const Box& nodes, Component& component) {
    if (component.drains) return;
    for_each_node(nodes, [&](const Point& at) {
      const Node node(model, op, system, at);
      const double weight = node.share * node.diagonal();
      component.sum += weight * (system.field[at] - rounded(initial[at], model.field.precision()));
      component.weight += weight;
    });
  });
}

void take_off_changes(Components& components, BlockOperator& op, const Box& box) {
  Patch field = op.block().read(box);
  components.for_each_run(op.owned(), box, [&](const Box& nodes, const Component& component) {
    if (component.weight > 0)
      for_each_node(nodes, [&](const Point& at) { field[at] -= component.sum / component.weight; });
  });
  op.block().write(field);
}

/// Each component has its net source as its sum.
void shift_sources(Model& model, Components& components) {
  for (BlockOperator& op : model.operators) {
    for (const Box& box : boxes_with_closed_nodes(components, op)) {
      Patch sources = op.read(Coefficient::source, box);
      components.for_each_run(op.owned(), box, [&](const Box& nodes, const Component& component) {
        if (!component.drains)
          for_each_node(nodes, [&](const Point& at) { sources[at] -= component.sum / component.volume; });
      });
      op.write(Coefficient::source, sources);
    }
  }
  model.field.wait_for_devices();
  std::vector<std::byte*> arrays;
  for (BlockOperator& op : model.operators) arrays.push_back(op.array(Coefficient::source).data());
  model.field.exchange_halos(arrays);
}

}  // namespace

double most_imbalance(const Model& model) {
  // A smooth source leaves an error of the order of the spacing squared. An obstacle's staircase leaves one of the
  // spacing.
  const Domain& domain = model.field.domain();
  const double across = std::pow(domain.nodes(), 1.0 / domain.dims);
  return model.has_insulators() ? std::clamp(1 / across, 1e-3, 2e-2) : 1e-3;
}

Components& draining_components(Model& model) {
  Components& components = model.components();
  walk_open_nodes(model, false, [&](const BlockOperator& op, const Node& node) {
    if (Component* fragment = drains(node) ? components.component_at(op.owned(), node.at) : nullptr)
      fragment->drains = true;
  });
  components.join();
  return components;
}

double balance_closed_components(Model& model) {
  const Problem& problem = model.problem;
  const bool has_source = problem.source.constant() != 0.0;
  if (!model.has_insulators() || !(has_source || std::ranges::any_of(problem.sides, &Side::has_flux))) return 0;

  Components& components = model.components();
  FirstUnbalanced unbalanced(model);
  walk_open_nodes(model, has_source || can_shift_sources(model), [&](const BlockOperator& op, const Node& node) {
    const double rhs = node.share * node.equation.rhs;
    const Component own{node.at, 0, drains(node), rhs, std::abs(rhs), node.share};
    if (Component* fragment = components.component_at(op.owned(), node.at)) {
      fragment->merge(own);
    } else {
      unbalanced.consider(own, false);
    }
  });
  components.join();
  double greatest = 0;
  for (const Component& component : components.fragments()) {
    unbalanced.consider(component, true);
    if (!component.drains && component.weight > 0)
      greatest = std::max(greatest, std::abs(component.sum) / component.weight);
  }
  unbalanced.refuse_if_any();
  greatest = model.field.group().reduced(greatest, Reduce::max);
  if (greatest > 0 && can_shift_sources(model)) shift_sources(model, components);
  return greatest;
}

void level_closed_components(Model& model) {
  if (!model.has_insulators()) return;
  DistributedField& field = model.field;
  Components& components = draining_components(model);

  std::vector<std::pair<BlockOperator*, Box>> closed;
  field.group().agree([&] {
    for (BlockOperator& op : model.operators) {
      for (const Box& box : boxes_with_closed_nodes(components, op)) {
        sum_changes(model, components, op, box);
        closed.emplace_back(&op, box);
      }
    }
  });
  components.join();
  for (const auto& [op, box] : closed) take_off_changes(components, *op, box);
  field.wait_for_devices();
  field.exchange_halos();
}

}  // namespace exastep
