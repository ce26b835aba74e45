#include "analysis/statistics.hpp"

#include "analysis/node_walk.hpp"
#include "base/phase.hpp"

namespace exastep {
namespace {

struct StatisticsSums {
  InnerFindings found;
  ExactSum integral;

  void merge(const StatisticsSums& other) {
    found.merge(other.found);
    integral.add(other.integral);
  }
};

void widen(ValueRange& range, double value) {
  range.least = std::min(range.least, value);
  range.greatest = std::max(range.greatest, value);
}

}  // namespace

FieldStatistics statistics_of(Model& model) { return statistics_of(model, fluxes_of(model)); }

FieldStatistics statistics_of(Model& model, const Fluxes& fluxes) {
  const Phase phase("survey");
  StatisticsSums total;
  const auto take = [&](BlockOperator& /*op*/, const Box& /*nodes*/, const InnerSums& inner) {
    total.merge({inner.found, inner.integral});
  };
  walk_patches(model, model.field.domain().box(), take,
               [&](const BlockOperator& op, const Box& box, const LocalSystem& system) {
                 walk_nodes(model, op, system, box, total, [&](StatisticsSums& sums, const Node& node) {
                   InnerFindings& found = sums.found;
                   const double value = system.field[node.at];
                   sums.integral.add(node.share * value);
                   widen(found.field, value);
                   if (system.conducts(node.at)) widen(found.conducting, value);
                   if (node.dirichlet || !node.signature.steady) return;
                   found.add_residual(node.residual(system.field), value, node.share);
                   found.magnitude.add(node.diagonal() * value);
                 });
               });
  const Communicator& group = model.field.group();
  const InnerFindings& found = total.found;
  const ValueRange& range =
      group.any(found.conducting.least <= found.conducting.greatest) ? found.conducting : found.field;
  return {norm_of(found.residual, group),
          norm_of(found.magnitude, group) * epsilon_of(model.field.stored_precision()),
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
