#include "solve/survey.hpp"

#include "comm/exact_sum.hpp"
#include "solve/fluxes.hpp"
#include "solve/node_walk.hpp"

#include "base/phase.hpp"

namespace exastep {
namespace {

struct SurveySums {
  Squares residual;
  Squares magnitude;
  ExactSum integral;
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  void merge(const SurveySums& other) {
    residual.merge(other.residual);
    magnitude.merge(other.magnitude);
    integral.add(other.integral);
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

}  // namespace

Survey survey(Model& model) {
  const Phase phase("survey");
  SurveySums total;
  Fluxes fluxes(model);
  const auto take = [&](Block& block, const Box& nodes, const InnerSums& inner) {
    const InnerFindings& found = inner.found;
    total.merge({found.residual, found.magnitude, inner.integral, found.field.least, found.field.greatest});
    if (!found.any_held) return;
    for (const Box& box : patch_boxes(nodes)) {
      if (block.count_fixed(box) > 0) fluxes.add(block, box, block.fetch(box, model.equations));
    }
  };
  walk_patches(model, model.engine.domain().box(), take,
               [&](const Block& block, const Box& box, const LocalSystem& system) {
                 fluxes.add(block, box, system);
                 walk_nodes(model, block, system, box, total, [&](SurveySums& sums, const Node& node) {
                   const double value = system.field[node.at];
                   sums.integral.add(node.share * value);
                   sums.min = std::min(sums.min, value);
                   sums.max = std::max(sums.max, value);
                   if (node.held || !node.terms.steady) return;
                   sums.residual.add(node.residual(system.field));
                   sums.magnitude.add(diagonal_of(node.balance, node.terms) * value);
                 });
               });

  const Communicator& group = model.engine.group();
  return {norm_of(total.residual, group),
          norm_of(total.magnitude, group) * epsilon_of(model.engine.stored_precision()),
          total.integral.total(group) * model.problem.grid.cell_volume(),
          group.reduced(total.min, Reduce::min),
          group.reduced(total.max, Reduce::max),
          fluxes.totals()};
}

}  // namespace exastep
