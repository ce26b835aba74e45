#pragma once

#include "backend/items/items.hpp"
#include "backend/items/run_steps.hpp"
#include "field/block_operator.hpp"

namespace exastep {

inline RowBox rows_of(const Box& box) { return {{box.lo[0], box.lo[1], box.lo[2]}, {box.hi[0], box.hi[1], box.hi[2]}}; }

/// Calls `visit(BlockNodes)` for an operator that has started.
template <class Visit>
void with_nodes(const BlockOperator& op, Visit visit) {
  std::visit(
      [&]<class Real>(const Operator<Real>& own) {
        visit(BlockNodes<Real>{own, op.setup().signature});
      },
      op.setup().op);
}

/// The runs of one block's conducting nodes along x, and the fragments that they form, on the block's device.
class BlockRuns {
 public:
  /// The operator has started, and must outlive it.
  explicit BlockRuns(BlockOperator& op);

  [[nodiscard]] BlockOperator& op() const { return *op_; }
  [[nodiscard]] Device& device() const { return op_->block().device(); }
  [[nodiscard]] Runs runs() const;
  /// Of the fragments, which are numbered by their first nodes.
  [[nodiscard]] const std::vector<FragmentPlace>& places() const { return places_; }

  /// For each node of an owned box: its fragment, or -1.
  [[nodiscard]] std::vector<Index> fragments_in(const Box& box) const;
  /// In eighths of a cell.
  [[nodiscard]] Index conducting_volume() const;
  /// For each fragment, whether a node of it drains, with the data that the device has now.
  [[nodiscard]] std::vector<unsigned char> find_draining() const;
  /// Those of the fragments that do not.
  [[nodiscard]] DeviceVector<ClosedRun> closed_runs(const std::vector<unsigned char>& drains) const;

 private:
  BlockOperator* op_;
  Index rows_;
  DeviceVector<Index> starts_;
  DeviceVector<Index> from_;
  DeviceVector<Index> to_;
  DeviceVector<Shared> links_;
  std::vector<FragmentPlace> places_;
};

}  // namespace exastep
