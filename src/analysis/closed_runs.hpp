#pragma once

#include "model/block_runs.hpp"
#include "model/model.hpp"

namespace exastep {

/// The nodes of the components that conductivity 0 or the sides cut off from all Dirichlet nodes and sinks, with the
/// data that a model has now. Every call is collective, and the devices do all that goes node by node.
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

 private:
  struct OfBlock {
    DeviceVector<ClosedRun> runs;
    std::vector<Index> fragments;  ///< Of each run.
  };

  Model& model_;
  std::vector<unsigned char> drains_;  ///< By fragment.
  std::vector<OfBlock> blocks_;
  bool any_ = false;
};

/// By run.
std::vector<BalanceSums> sum_runs(const BlockOperator& op, const DeviceVector<ClosedRun>& runs, const Balance& balance);

}  // namespace exastep
