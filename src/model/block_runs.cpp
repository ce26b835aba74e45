#include "model/block_runs.hpp"

namespace exastep {

BlockRuns::BlockRuns(BlockOperator& op)
    : op_(&op), rows_(op.owned().extent(1) * op.owned().extent(2)), starts_(device(), rows_ + 1) {
  with_nodes(op, [&]<class Real>(const BlockNodes<Real>& nodes) {
    for_each_item(device(), FindRuns<Real>{nodes, runs()}, rows_);
    const Index count = exclusive_scan(starts_);
    from_ = {device(), count};
    to_ = {device(), count};
    links_ = {device(), count};
    for_each_item(device(), FindRuns<Real>{nodes, runs()}, rows_);
    for_each_item(device(), JoinRows{runs()}, rows_);

    const DeviceVector<Index> roots(device(), count);
    const DeviceVector<Index> numbers(device(), count);
    for_each_item(device(), FindRoots{runs(), roots.data(), numbers.data()}, count);
    const DeviceVector<FragmentPlace> places(device(), exclusive_scan(numbers));
    for_each_item(device(), NameRuns<Real>{nodes, runs(), roots.data(), numbers.data(), places.data()}, rows_);
    places_ = places.download();
  });
}

Runs BlockRuns::runs() const {
  return {rows_of(op_->owned()), starts_.data(), from_.data(), to_.data(), links_.data()};
}

std::vector<Index> BlockRuns::fragments_in(const Box& box) const {
  const DeviceVector<Index> fragments(device(), box.cells());
  for_each_item(device(), NameNodes{runs(), rows_of(box), fragments.data()}, box.cells());
  return fragments.download();
}

Index BlockRuns::conducting_volume() const {
  const DeviceVector<Index> eighths(device(), rows_);
  with_nodes(*op_, [&]<class Real>(const BlockNodes<Real>& nodes) {
    for_each_item(device(), MeasureRows<Real>{nodes, runs(), eighths.data()}, rows_);
  });
  return exclusive_scan(eighths);
}

std::vector<unsigned char> BlockRuns::find_draining() const {
  const DeviceVector<unsigned char> drains(device(), std::ssize(places_));
  with_nodes(*op_, [&]<class Real>(const BlockNodes<Real>& nodes) {
    for_each_item(device(), MarkDraining<Real>{nodes, runs(), drains.data()}, rows_);
  });
  return drains.download();
}

DeviceVector<ClosedRun> BlockRuns::closed_runs(const std::vector<unsigned char>& drains) const {
  const DeviceVector flags(device(), drains);
  const DeviceVector<Index> starts(device(), rows_);
  for_each_item(device(), ListClosedRuns{runs(), flags.data(), starts.data(), nullptr}, rows_);
  DeviceVector<ClosedRun> closed(device(), exclusive_scan(starts));
  for_each_item(device(), ListClosedRuns{runs(), flags.data(), starts.data(), closed.data()}, rows_);
  device().queue(Lane::main).wait();
  return closed;
}

}  // namespace exastep
