#include "analysis/closed_runs.hpp"

namespace exastep {

namespace {

void sum_runs(const BlockOperator& op, const DeviceVector<ClosedRun>& runs, const Balance& balance, BalanceSums* sums) {
  with_nodes(op, [&]<class Real>(const BlockNodes<Real>& nodes) {
    Block& block = op.block();
    const SumRuns<Real> step{nodes, runs.data(), balance, block.field().data<Real>(), block.spare().data<Real>(), sums};
    for_each_item(runs.device(), step, runs.size());
  });
}

}  // namespace

void ClosedRuns::OfBlock::list(DeviceVector<ClosedRun> closed, Index fragment_count) {
  constexpr Index longest_batch = 256;
  runs = std::move(closed);
  std::vector<Index> starts;
  Index number = 0;
  for (const ClosedRun& run : runs.download()) {
    if (starts.empty() || fragments.back() != run.fragment || number - starts.back() == longest_batch) {
      starts.push_back(number);
      fragments.push_back(run.fragment);
    }
    ++number;
  }
  starts.push_back(number);
  Device& device = runs.device();
  run_sums = {device, number};
  batch_starts = {device, starts};
  batch_sums = {device, std::ssize(fragments)};
  amounts = {device, fragment_count};
}

const ClosedRuns& closed_runs_of(Model& model) {
  if (!model.closed_runs) model.closed_runs = std::make_shared<ClosedRuns>(model);
  return *model.closed_runs;
}

ClosedRuns::ClosedRuns(Model& model) : model_(model) {
  Components& components = model.components();
  const std::vector<BlockRuns>& blocks = components.blocks();
  const Communicator& group = model.field.group();
  group.agree([&] {
    auto fragment = components.fragments().begin();
    for (const BlockRuns& block : blocks) {
      blocks_.emplace_back().stranded = {block.device(), 1};
      for (const unsigned char drains : block.find_draining()) fragment++->drains = drains != 0;
    }
  });
  components.join();
  for (const Component& fragment : components.fragments()) drains_.push_back(fragment.drains ? 1 : 0);
  any_ = group.any(std::ranges::count(drains_, 0) > 0);
  if (!any_) return;
  group.agree([&] {
    auto first = drains_.begin();
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      const auto end = first + std::ssize(blocks[i].places());
      blocks_[i].list(blocks[i].closed_runs({std::exchange(first, end), end}), std::ssize(blocks[i].places()));
    }
  });
}

std::vector<Component> ClosedRuns::sum(const Balance& balance) const {
  Components& components = model_.components();
  for (std::size_t number = 0; number < drains_.size(); ++number)
    components.fragments()[number].drains = drains_[number] != 0;
  model_.field.group().agree([&] {
    for (std::size_t block = 0; any_ && block < blocks_.size(); ++block) {
      const OfBlock& own = blocks_[block];
      sum_runs(components.blocks()[block].op(), own.runs, balance, own.run_sums.data());
      for_each_item(own.runs.device(), SumBatches{own.batch_starts.data(), own.run_sums.data(), own.batch_sums.data()},
                    own.batch_sums.size());
      auto number = own.fragments.begin();
      for (const auto& [sum, weight, volume] : own.batch_sums.download()) {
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
    for (std::size_t block = 0; any_ && block < blocks_.size(); ++block) {
      const DeviceVector<ClosedRun>& runs = blocks_[block].runs;
      const DeviceVector<double>& own = blocks_[block].amounts;
      const auto end = first + own.size();
      runs.device().overwrite<double>(own.data(), {std::exchange(first, end), end});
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

std::vector<Component> ClosedRuns::first_stranded() const {
  std::vector<Component> found;
  model_.field.group().agree([&] {
    auto own = blocks_.begin();
    for (const BlockOperator& op : model_.operators) {
      const DeviceVector<Shared>& first = own++->stranded;
      Device& device = first.device();
      const Index count = op.owned().cells();
      device.overwrite<Shared>(first.data(), std::array{static_cast<Shared>(count)});
      with_nodes(op, [&]<class Real>(const BlockNodes<Real>& nodes) {
        for_each_item(device, FindStranded<Real>{nodes, rows_of(op.owned()), first.data()}, count);
      });
      const auto number = static_cast<Index>(first.download().front());
      if (number == count) continue;
      ClosedRun run{{}, 1, 0};
      rows_of(op.owned()).locate_node(number, std::begin(run.at));
      const DeviceVector<BalanceSums> sums(device, 1);
      sum_runs(op, {device, std::vector{run}}, {Balance::Kind::sources, 0}, sums.data());
      const BalanceSums inflow = sums.download().front();
      found.push_back({{run.at[0], run.at[1], run.at[2]}, 0, false, inflow.sum, inflow.weight});
    }
  });
  return found;
}

}  // namespace exastep
