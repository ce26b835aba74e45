#include "engine/multigrid/workers.hpp"

namespace exastep::multigrid {
namespace {

constexpr Index sums_bytes = sizeof(Sums);

}  // namespace

Workers::Workers(Transport& transport, int dims, Precision precision, bool through_self, const Thresholds& thresholds)
    : transport_(transport),
      through_self_(through_self),
      least_part_nodes_(thresholds.least_part_nodes.value_or(least_part_nodes_on(transport.site().on_gpu))),
      most_dense_nodes_(thresholds.most_dense_nodes),
      reduction_(transport.make_reduction(most_sums, Reduce::sum)) {
  group().agree([&] {
    for (Device* device : transport.site().devices) {
      runners_.push_back(device->make_task_runner(dims, precision));
      sums_.push_back(device->allocate(2 * sums_bytes));
    }
  });
}

void Workers::run(int slot, std::span<const Task> chain) { runners_[slot]->run(chain, as<double>(sums_[slot])); }

Sums Workers::take_sums() {
  for (int slot = 0; slot < std::ssize(sums_); ++slot) {
    Queue& queue = device(slot).queue(Lane::main);
    std::byte* sums = sums_[slot].get();
    queue.copy_bytes(reinterpret_cast<std::byte*>(reduction_->terms(slot)), sums, sums_bytes);
    queue.copy_bytes(sums, sums + sums_bytes, sums_bytes);
  }
  reduction_->begin();
  Sums totals{};
  std::ranges::copy(reduction_->end(), totals.begin());
  return totals;
}

}  // namespace exastep::multigrid
