#include "analysis/closed_components.hpp"

#include <fmt/format.h>

#include "equation/field_checks.hpp"
#include "analysis/node_walk.hpp"

namespace exastep {
namespace {

bool can_shift_sources(const Model& model) {
  return model.equations.terms.source_field && !is_half(model.engine.stored_precision());
}

/// A smaller share of a part's sources and fluxes leaves a residual that is below the tolerance, or is rounding.
/// A larger one can be taken off the source only if each node has its own.
double harmless_imbalance(const Model& model) {
  if (can_shift_sources(model)) return most_imbalance(model);
  return std::max({model.problem.tolerance.value_or(0), 1e-9, 4 * epsilon_of(model.engine.precision())});
}

/// Keeps the first in storage order of the parts that have no steady state, so that any split names the same.
/// A part's sum is its net inflow, and its weight the same without the signs.
class FirstUnbalanced {
 public:
  explicit FirstUnbalanced(const Model& model) : model_(model), harmless_(harmless_imbalance(model)) {}

  void consider(const ConductingPart& part, bool conducts) {
    if (part.drains || std::abs(part.sum) <= harmless_ * part.weight) return;
    const Index place = Layout::dense(model_.engine.domain().box()).index(part.node);
    if (place < place_) std::tie(place_, part_, conducts_) = std::tuple(place, part, conducts);
  }

  /// Collective.
  void refuse_if_any() const {
    const Communicator& group = model_.engine.group();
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
        "{} {} from all that is held or has a transfer, and its net inflow is {:g}, so there is no steady "
        "state; make the source and the flux 0 there, or add a [time] table",
        what, position_text(problem.grid, part_.node), part_.sum * problem.grid.cell_volume() / model_.unit));
  }

  const Model& model_;
  double harmless_;
  Index place_ = none;
  ConductingPart part_;
  bool conducts_ = false;
};

/// Calls `visit(block, node)` for the nodes that may have an inflow, leak or be held.
template <class Visit>
void walk_open_nodes(Model& model, bool with_sources, Visit visit) {
  for (Block& block : model.engine.blocks()) {
    for (const Box& patch : patch_boxes(block.owned())) {
      const bool whole = with_sources || block.count_fixed(patch) > 0;
      const Box skipped = whole ? Box{} : model.engine.domain().away_from_walls(patch, 1);
      for (const Box& box : subtract(patch, skipped)) {
        const LocalSystem system = block.fetch(box, model.equations);
        for_each_node(box, [&](const Point& at) { visit(block, Node(model, block, system, at)); });
      }
    }
  }
}

/// The least box around the nodes of closed parts, for each of a block's patches that has any.
std::vector<Box> boxes_with_closed_nodes(ConductingParts& parts, const Block& block) {
  std::vector<Box> boxes;
  for (const Box& patch : patch_boxes(block.owned())) {
    Box around{patch.hi, patch.lo};
    parts.for_each_run(block, patch, [&](const Box& nodes, const ConductingPart& part) {
      for (int axis = 0; axis < 3 && !part.drains; ++axis) {
        around =
            around.with(axis, std::min(around.lo[axis], nodes.lo[axis]), std::max(around.hi[axis], nodes.hi[axis]));
      }
    });
    if (!around.empty()) boxes.push_back(around);
  }
  return boxes;
}

/// A sweep moves a node by its residual over its diagonal, and in a closed part the residuals, by volume, sum to 0. So
/// with these weights, sweeps keep the sum of the changes at 0.
void sum_changes(const Model& model, ConductingParts& parts, Block& block, const Box& box) {
  const LocalSystem system = block.fetch(box, model.equations);
  const Patch initial = model.problem.initial.sample(box);
  parts.for_each_run(block, box, [&](const Box& nodes, ConductingPart& part) {
    if (part.drains) return;
    for_each_node(nodes, [&](const Point& at) {
      const Node node(model, block, system, at);
      const double weight = node.share * diagonal_of(node.balance, node.terms);
      part.sum += weight * (system.field[at] - rounded(initial[at], model.engine.precision()));
      part.weight += weight;
    });
  });
}

void take_off_changes(ConductingParts& parts, Block& block, const Box& box) {
  Patch field = block.read(Quantity::field, box);
  parts.for_each_run(block, box, [&](const Box& nodes, const ConductingPart& part) {
    if (part.weight > 0) for_each_node(nodes, [&](const Point& at) { field[at] -= part.sum / part.weight; });
  });
  block.write(Quantity::field, field);
}

/// Each part has its net inflow as its sum.
void shift_sources(Model& model, ConductingParts& parts) {
  for (Block& block : model.engine.blocks()) {
    for (const Box& box : boxes_with_closed_nodes(parts, block)) {
      Patch sources = block.read(Quantity::source, box);
      parts.for_each_run(block, box, [&](const Box& nodes, const ConductingPart& part) {
        if (!part.drains) for_each_node(nodes, [&](const Point& at) { sources[at] -= part.sum / part.volume; });
      });
      block.write(Quantity::source, sources);
    }
  }
  model.engine.wait_for_devices();
  model.engine.exchange_halos(Quantity::source);
}

}  // namespace

double most_imbalance(const Model& model) {
  // A smooth source leaves an error of the order of the spacing squared. An obstacle's staircase leaves one of the
  // spacing.
  const Domain& domain = model.engine.domain();
  const double across = std::pow(domain.nodes(), 1.0 / domain.dims);
  return model.has_insulators ? std::clamp(1 / across, 1e-3, 2e-2) : 1e-3;
}

ConductingParts& draining_parts(Model& model) {
  ConductingParts& parts = model.parts();
  walk_open_nodes(model, false, [&](const Block& block, const Node& node) {
    if (ConductingPart* piece = drains(node) ? parts.piece_at(block, node.at) : nullptr) piece->drains = true;
  });
  parts.join();
  return parts;
}

double balance_closed_parts(Model& model) {
  const Problem& problem = model.problem;
  const bool has_source = problem.source.constant() != 0.0;
  const auto has_flux = [](const Side& side) { return side.flux.constant() != 0.0; };
  if (!model.has_insulators || !(has_source || std::ranges::any_of(problem.sides, has_flux))) return 0;

  ConductingParts& parts = model.parts();
  FirstUnbalanced unbalanced(model);
  walk_open_nodes(model, has_source || can_shift_sources(model), [&](const Block& block, const Node& node) {
    const double inflow = node.share * node.balance.inflow;
    const ConductingPart own{node.at, 0, drains(node), inflow, std::abs(inflow), node.share};
    if (ConductingPart* piece = parts.piece_at(block, node.at)) {
      piece->merge(own);
    } else {
      unbalanced.consider(own, false);
    }
  });
  parts.join();
  double greatest = 0;
  for (const ConductingPart& part : parts.pieces()) {
    unbalanced.consider(part, true);
    if (!part.drains && part.weight > 0) greatest = std::max(greatest, std::abs(part.sum) / part.weight);
  }
  unbalanced.refuse_if_any();
  greatest = model.engine.group().reduced(greatest, Reduce::max);
  if (greatest > 0 && can_shift_sources(model)) shift_sources(model, parts);
  return greatest;
}

void level_closed_parts(Model& model) {
  if (!model.has_insulators) return;
  Engine& engine = model.engine;
  ConductingParts& parts = draining_parts(model);

  std::vector<std::pair<Block*, Box>> closed;
  engine.group().agree([&] {
    for (Block& block : engine.blocks()) {
      for (const Box& box : boxes_with_closed_nodes(parts, block)) {
        sum_changes(model, parts, block, box);
        closed.emplace_back(&block, box);
      }
    }
  });
  parts.join();
  for (const auto& [block, box] : closed) take_off_changes(parts, *block, box);
  engine.wait_for_devices();
  engine.exchange_halos();
}

}  // namespace exastep
