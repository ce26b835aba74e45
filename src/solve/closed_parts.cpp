#include "solve/closed_parts.hpp"

#include <fmt/format.h>

#include "solve/conducting_parts.hpp"
#include "solve/field_checks.hpp"
#include "solve/node_walk.hpp"

namespace exastep {
namespace {

/// A smaller share of a part's sources and fluxes leaves a residual that is below the tolerance, or is rounding.
double harmless_imbalance(const Model& model) {
  return std::max({model.problem.tolerance.value_or(0), 1e-9, 4 * epsilon_of(model.engine.precision())});
}

/// Those of a block's nodes that may have an inflow, leak or be held.
std::vector<Box> nodes_to_visit(const Problem& problem, const Box& owned) {
  if (problem.source.constant() != 0.0 || !problem.fixed.empty()) return patch_boxes(owned);
  std::vector<Box> boxes;
  for (const Box& wall : subtract(owned, problem.grid.domain.away_from_walls(owned, 1))) {
    for (const Box& box : patch_boxes(wall)) boxes.push_back(box);
  }
  return boxes;
}

/// Keeps the first in storage order of the parts that have no steady state, so that any split names the same.
class FirstUnbalanced {
 public:
  explicit FirstUnbalanced(const Model& model) : model_(model), harmless_(harmless_imbalance(model)) {}

  void consider(const ConductingPart& part, bool conducts) {
    if (part.drains || std::abs(part.net_inflow) <= harmless_ * part.gross_inflow) return;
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
        what, position_text(problem.grid, part_.node), part_.net_inflow * problem.grid.cell_volume() / model_.unit));
  }

  const Model& model_;
  double harmless_;
  Index place_ = none;
  ConductingPart part_;
  bool conducts_ = false;
};

}  // namespace

void check_closed_parts(Model& model) {
  const Problem& problem = model.problem;
  const auto has_flux = [](const Side& side) { return side.flux.constant() != 0.0; };
  const bool is_fed = problem.source.constant() != 0.0 || std::ranges::any_of(problem.sides, has_flux);
  if (!is_fed || !model.equations.terms.resistance_field) return;

  ConductingParts parts(model.engine);
  FirstUnbalanced unbalanced(model);
  for (Block& block : model.engine.blocks()) {
    for (const Box& box : nodes_to_visit(problem, block.owned())) {
      const LocalSystem system = block.fetch(box, model.equations);
      for_each_node(box, [&](const Point& at) {
        const Node node(model, block, system, at);
        const double inflow = node.share * node.balance.inflow;
        const ConductingPart own{at, 0, node.held || node.balance.leak > 0, inflow, std::abs(inflow)};
        if (!own.drains && inflow == 0) return;
        if (ConductingPart* piece = parts.piece_at(block, at)) {
          piece->merge(own);
        } else {
          unbalanced.consider(own, false);
        }
      });
    }
  }
  for (const ConductingPart& part : parts.joined()) unbalanced.consider(part, true);
  unbalanced.refuse_if_any();
}

}  // namespace exastep
