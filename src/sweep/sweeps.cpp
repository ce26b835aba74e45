#include "sweep/sweeps.hpp"

#include <cmath>
#include <limits>

#include "backend/items/between_steps.hpp"
#include "backend/items/items.hpp"
#include "base/error.hpp"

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
  field_.group().agree([&] {
    // Both copies have their halos, so these come out right too.
    for (Block& block : field_.blocks()) {
      with_stored(field_.stored_precision(), [&]<class Stored>(Stored) {
        const ShortenSweep<Stored> step{block.spare().data<Stored>(), block.field().data<Stored>(), share};
        for_each_item(block.device(), step, block.layout().size);
      });
    }
    field_.wait_for_devices();
  });
  look();
  // The sweep only read the other copy, so that still has the field and its halos.
  for (Block& block : field_.blocks()) block.count_passes(1);
}

void Sweeps::run(std::optional<Index> limit, Monitor& monitor, const std::function<void(Index, Index)>& feed) {
  const Index depth = std::min(field_.placement().depth, longest_round);
  const Index end = limit.value_or(round_down(std::numeric_limits<Index>::max(), depth));
  const auto unfinished = [&] { return iterations_.done() < end && !monitor.says_stop(); };
  if (unfinished()) rounds_.prepare(round_lengths(iterations_.done(), end, depth));

  const auto queue_round = [&] {
    const Index done = iterations_.done();
    const Index sweeps = std::min(depth - done % depth, end - done);
    SweepSet measured;
    for (Index i = 0; i < sweeps; ++i) measured[i] = monitor.wants(done + i);
    try {
      if (feed) feed(done, sweeps);
    } catch (const Error&) {
      collect(0);  // All ranks have this error, and the last round's messages are still under way.
      throw;
    }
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
