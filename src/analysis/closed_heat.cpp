#include "analysis/closed_heat.hpp"

#include "analysis/closed_runs.hpp"

namespace exastep {

bool has_closed_components(Model& model) { return ClosedRuns(model).any(); }

void restore_closed_heat(Model& model, double mass) {
  const ClosedRuns closed(model);
  std::vector<double> amounts;
  for (const Component& component : closed.sum({Balance::Kind::heat, mass}))
    amounts.push_back(component.drains ? 0 : component.sum / component.weight);
  closed.shift([](BlockOperator& op) -> DeviceArray& { return op.block().field(); }, amounts);
  if (!model.has_insulators()) return;
  for (const BlockOperator& op : model.operators) {
    with_nodes(op, [&]<class Real>(const BlockNodes<Real>& nodes) {
      Block& block = op.block();
      const HeatInsulators<Real> step{nodes, rows_of(op.owned()), mass, block.spare().data<Real>(),
                                      block.field().data<Real>()};
      for_each_item(block.device(), step, op.owned().cells());
    });
  }
  model.field.wait_for_devices();
}

}  // namespace exastep
