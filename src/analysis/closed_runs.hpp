#pragma once

#include "model/block_runs.hpp"
#include "model/model.hpp"

namespace exastep {

/// The nodes of the components that conductivity 0 or the sides cut off from all Dirichlet nodes and sinks, with the
/// data that a model has now. Every call is collective, and the devices do all that goes node by node. Only the
/// constructor takes memory on them.
class ClosedRuns {
 public:
  /// The model's operators have started.
  explicit ClosedRuns(Model& model);

  /// On any rank.
  [[nodiscard]] bool any() const { return any_; }

  /// Returns this rank's fragments, each with the sums of its whole component. Those that drain have none.
  [[nodiscard]] std::vector<Component> sum(const Balance& balance) const;

  /// Adds each fragment's amount to an array of each block. The halos are left as they were.
  void shift(const std::function<DeviceArray&(BlockOperator&)>& array_of, std::span<const double> amounts) const;

  /// Of each of this rank's blocks, the first node that does not conduct and has no steady state, as a component.
  [[nodiscard]] std::vector<Component> first_stranded() const;

 private:
  struct OfBlock {
    void list(DeviceVector<ClosedRun> closed, Index fragment_count);

    DeviceVector<Shared> stranded;
    DeviceVector<ClosedRun> runs;
    DeviceVector<BalanceSums> run_sums;
    DeviceVector<Index> batch_starts;
    DeviceVector<BalanceSums> batch_sums;
    std::vector<Index> fragments;  ///< Of each batch.
    DeviceVector<double> amounts;
  };

  Model& model_;
  std::vector<unsigned char> drains_;  ///< By fragment.
  std::vector<OfBlock> blocks_;
  bool any_ = false;
};

/// Those of a steady model, which keeps them until it is restated.
const ClosedRuns& closed_runs_of(Model& model);

}  // namespace exastep
