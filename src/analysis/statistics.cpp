#include "analysis/statistics.hpp"

#include "base/phase.hpp"
#include "analysis/node_walk.hpp"

namespace exastep {
namespace {

struct SurveySums {
  InnerFindings found;
  ExactSum integral;

  void merge(const SurveySums& other) {
    found.merge(other.found);
    integral.add(other.integral);
  }
};

void widen(ValueRange& range, double value) {
  range.least = std::min(range.least, value);
  range.greatest = std::max(range.greatest, value);
}

}  // namespace

Survey survey(Model& model) { return survey(model, fluxes_of(model)); }

Survey survey(Model& model, const Fluxes& fluxes) {
  const Phase phase("survey");
  SurveySums total;
  const auto take = [&](Block& /*block*/, const Box& /*nodes*/, const InnerSums& inner) {
    total.merge({inner.found, inner.integral});
  };
  walk_patches(model, model.engine.domain().box(), take,
               [&](const Block& block, const Box& box, const LocalSystem& system) {
                 walk_nodes(model, block, system, box, total, [&](SurveySums& sums, const Node& node) {
                   InnerFindings& found = sums.found;
                   const double value = system.field[node.at];
                   sums.integral.add(node.share * value);
                   widen(found.field, value);
                   if (system.conducts(node.at)) widen(found.conducting, value);
                   if (node.held || !node.terms.steady) return;
                   found.add_residual(node.residual(system.field), value, node.share);
                   found.magnitude.add(diagonal_of(node.balance, node.terms) * value);
                 });
               });
  const Communicator& group = model.engine.group();
  const InnerFindings& found = total.found;
  const ValueRange& range =
      group.any(found.conducting.least <= found.conducting.greatest) ? found.conducting : found.field;
  return {norm_of(found.residual, group),
          norm_of(found.magnitude, group) * epsilon_of(model.engine.stored_precision()),
          group.reduced(found.largest_residual, Reduce::max),
          group.reduced(found.gross_residual, Reduce::sum),
          group.reduced(found.net_residual, Reduce::sum),
          group.reduced(found.weighted_residual, Reduce::sum),
          total.integral.total(group) * model.problem.grid.cell_volume(),
          group.reduced(range.least, Reduce::min),
          group.reduced(range.greatest, Reduce::max),
          fluxes};
}

}  // namespace exastep
