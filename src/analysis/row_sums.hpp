#pragma once

#include "backend/items/effective_steps.hpp"
#include "model/block_runs.hpp"
#include "model/model.hpp"

namespace exastep {

/// Collective. Runs the step that `make_step(number, op, nodes, sums)` gives for each block of a started model, and
/// adds up the sums of all rows.
template <class MakeStep>
std::array<double, 3> sum_rows(Model& model, MakeStep make_step) {
  std::array<double, 3> total{};
  model.field.group().agree([&] {
    std::size_t number = 0;
    for (BlockOperator& op : model.operators) {
      const DeviceVector<RowSums> sums(op.block().device(), op.owned().extent(1) * op.owned().extent(2));
      with_nodes(op, [&](const auto& nodes) {
        for_each_item(sums.device(), make_step(number, op, nodes, sums.data()), sums.size());
      });
      for (const RowSums& row : sums.download()) std::ranges::transform(total, row.of, total.begin(), std::plus());
      ++number;
    }
  });
  model.field.group().reduce_all(total, Reduce::sum);
  return total;
}

}  // namespace exastep
