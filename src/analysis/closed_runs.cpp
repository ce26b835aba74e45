#include "analysis/closed_runs.hpp"

namespace exastep {

std::vector<BalanceSums> sum_runs(const BlockOperator& op, const DeviceVector<ClosedRun>& runs,
                                  const Balance& balance) {
  const DeviceVector<BalanceSums> sums(runs.device(), runs.size());
  with_nodes(op, [&]<class Real>(const BlockNodes<Real>& nodes) {
    Block& block = op.block();
    const SumRuns<Real> step{nodes,      runs.data(), balance, block.field().data<Real>(), block.spare().data<Real>(),
                             sums.data()};
    for_each_item(runs.device(), step, runs.size());
  });
  return sums.download();
}

ClosedRuns::ClosedRuns(Model& model) : model_(model) {
  Components& components = model.components();
  const std::vector<BlockRuns>& blocks = components.blocks();
  const Communicator& group = model.field.group();
  group.agree([&] {
    auto fragment = components.fragments().begin();
    for (const BlockRuns& block : blocks) {
      for (const unsigned char drains : block.find_draining()) fragment++->drains = drains != 0;
    }
  });
  components.join();
  for (const Component& fragment : components.fragments()) drains_.push_back(fragment.drains ? 1 : 0);
  any_ = group.any(std::ranges::count(drains_, 0) > 0);
  if (!any_) return;
  group.agree([&] {
    auto first = drains_.begin();
    for (const BlockRuns& block : blocks) {
      const auto end = first + std::ssize(block.places());
      blocks_.push_back({block.closed_runs({std::exchange(first, end), end}), {}});
      for (const ClosedRun& run : blocks_.back().runs.download()) blocks_.back().fragments.push_back(run.fragment);
    }
  });
}

std::vector<Component> ClosedRuns::sum(const Balance& balance) const {
  Components& components = model_.components();
  for (std::size_t number = 0; number < drains_.size(); ++number)
    components.fragments()[number].drains = drains_[number] != 0;
  model_.field.group().agree([&] {
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      // In the runs' order, so that every back end gives the same bits.
      auto number = blocks_[block].fragments.begin();
      for (const auto& [sum, weight, volume] :
           sum_runs(components.blocks()[block].op(), blocks_[block].runs, balance)) {
        Component& fragment = components.fragments_of(block)[*number++];
        fragment.merge({fragment.node, 0, false, sum, weight, volume});
      }
    }
  });
  components.join();
  return {components.fragments().begin(), components.fragments().end()};
}

void ClosedRuns::shift(const std::function<DeviceArray&(BlockOperator&)>& array_of,
                       std::span<const double> amounts) const {
  const std::vector<BlockRuns>& blocks = model_.components().blocks();
  model_.field.group().agree([&] {
    auto first = amounts.begin();
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const DeviceVector<ClosedRun>& runs = blocks_[block].runs;
      const auto end = first + std::ssize(blocks[block].places());
      const DeviceVector own(runs.device(), std::vector(std::exchange(first, end), end));
      const DeviceArray& array = array_of(blocks[block].op());
      const Layout& layout = array.layout();
      with_real(model_.field.precision(), [&]<class Real>(Real) {
        const Indexing indexing{layout.origin, {1, layout.stride[1], layout.stride[2]}};
        for_each_item(runs.device(), ShiftRuns<Real>{indexing, runs.data(), own.data(), array.data<Real>()},
                      runs.size());
      });
      model_.field.wait_for_devices();
    }
  });
}

}  // namespace exastep
