#include "sweep/sweeps.hpp"

#include <cmath>
#include <limits>

namespace exastep {
namespace {

/// The rounds between two sweeps have at most three lengths: up to a multiple of the depth, whole, and the rest.
std::vector<int> round_lengths(Index from, Index to, Index depth) {
  const Index first = std::min(depth - from % depth, to - from);
  std::vector<int> lengths;
  for (const Index sweeps : {first, to - from - first >= depth ? depth : 0, (to - from - first) % depth}) {
    if (sweeps > 0) lengths.push_back(static_cast<int>(sweeps));
  }
  return lengths;
}

/// Comes after one sweep. Takes the owned nodes back to that share of the way from their old values.
void shorten_sweep(Block& block, double share) {
  for (const Box& box : slab_boxes(block.owned())) {
    const Patch before = block.spare().read(box);
    Patch after = block.read(box);
    for (std::size_t i = 0; i < after.values.size(); ++i) {
      // A Dirichlet node keeps its bits, down to the sign of a zero.
      const double change = after.values[i] - before.values[i];
      if (change != 0) after.values[i] = before.values[i] + share * change;
    }
    block.field().write(after);
  }
}

}  // namespace

void Sweeps::start(const Operators& operators, double norm_scale) {
  norm_scale_ = norm_scale;
  rounds_.start(operators);
  field_.exchange_halos();
}

void Sweeps::collect(std::size_t keep) {
  for (const SweepSquares& squares : rounds_.collect(keep)) unheard.push_back(squares);
}

void Sweeps::tell(Monitor& monitor, Index before_sweep) {
  auto next = unheard.begin();
  for (; next != unheard.end() && next->sweep < before_sweep; ++next) {
    monitor.observe(next->sweep, std::sqrt(next->sum) / norm_scale_);
  }
  unheard.erase(unheard.begin(), next);
}

void Sweeps::sweep_once() {
  rounds_.queue(iterations_.done(), 1, {});
  rounds_.collect(0);
}

void Sweeps::look_ahead(double share, const std::function<void()>& look) {
  prepare_single();
  sweep_once();
  for (Block& block : field_.blocks()) shorten_sweep(block, share);
  field_.wait_for_devices();
  field_.exchange_halos();
  look();
  // The sweep only read the other copy, so that still has the field and its halos.
  for (Block& block : field_.blocks()) block.count_passes(1);
}

void Sweeps::run(std::optional<Index> limit, Monitor& monitor) {
  const Index depth = field_.placement().depth;
  const Index end = limit.value_or(round_down(std::numeric_limits<Index>::max(), depth));
  const auto unfinished = [&] { return iterations_.done() < end && !monitor.says_stop(); };
  if (unfinished()) rounds_.prepare(round_lengths(iterations_.done(), end, depth));

  const auto queue_round = [&] {
    const Index done = iterations_.done();
    const Index sweeps = std::min(depth - done % depth, end - done);
    SweepSet measured;
    for (Index i = 0; i < sweeps; ++i) measured[i] = monitor.wants(done + i);
    rounds_.queue(done, static_cast<int>(sweeps), measured);
    collect(1);
    // What the monitor has heard depends on the count alone, so a run that is cut anywhere goes on as an unbroken one.
    tell(monitor, round_down(done + sweeps, depth) - depth);
    return sweeps;
  };
  const auto drain = [&] { collect(0); };
  iterations_.run_queued(unfinished, queue_round, drain, [&] { tell(monitor, iterations_.done()); });
}

}  // namespace exastep
