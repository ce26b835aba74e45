#include "linear/multigrid/workers.hpp"

namespace exastep::multigrid {
namespace {

constexpr Index sums_bytes = sizeof(Sums);
constexpr Index summed_bytes = maximum_slot * sizeof(double);

}  // namespace

Workers::Workers(Transport& transport, int dims, Precision precision, bool through_self, const Thresholds& thresholds)
    : transport_(transport),
      through_self_(through_self),
      least_block_nodes_(thresholds.least_block_nodes.value_or(least_block_nodes_on(transport.site().on_gpu))),
      most_dense_nodes_(thresholds.most_dense_nodes),
      reduction_(transport.make_reduction(maximum_slot, Reduce::sum)) {
  group().agree([&] {
    for (Device* device : transport.site().devices) {
      runners_.push_back(device->make_task_runner(dims, precision));
      sums_.push_back(device->allocate(2 * sums_bytes));
      maxima_.push_back(device->allocate_staging(sizeof(double)));
    }
  });
}

void Workers::run(int slot, std::span<const Task> chain) { runners_[slot]->run(chain, as<double>(sums_[slot])); }

void Workers::wait() const {
  for (Device* own : transport_.site().devices) {
    const std::unique_ptr<Marker> idle = own->queue(Lane::main).make_marker(false);
    idle->record();
    transport_.wait(*idle);
  }
}

Sums Workers::take_sums(bool with_maximum) {
  for (int slot = 0; slot < std::ssize(sums_); ++slot) {
    Queue& queue = device(slot).queue(Lane::main);
    std::byte* sums = sums_[slot].get();
    queue.copy_bytes(reinterpret_cast<std::byte*>(reduction_->terms(slot)), sums, summed_bytes);
    if (with_maximum) queue.copy_bytes(maxima_[slot].get(), sums + summed_bytes, sizeof(double));
    queue.copy_bytes(sums, sums + sums_bytes, sums_bytes);
  }
  reduction_->begin();
  Sums totals{};
  std::ranges::copy(reduction_->end(), totals.begin());
  if (!with_maximum) return totals;
  double& maximum = totals[maximum_slot];
  for (const Memory& own : maxima_) maximum = std::max(maximum, *as<double>(own));
  maximum = group().reduced(maximum, Reduce::max);
  return totals;
}

}  // namespace exastep::multigrid
