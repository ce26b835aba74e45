#include "sweep/sweeps.hpp"

#include <cmath>
#include <limits>

#include "base/clock.hpp"
#include "base/phase.hpp"
#include "base/signals.hpp"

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

Engine::Engine(Communicator group, const Domain& domain, const Equations& equations, const EngineSettings& settings)
    : group_(std::move(group)),
      domain_(domain),
      precision_(settings.precision),
      wants_stop_(settings.wants_stop),
      placement_(place(group_, domain, equations, settings)),
      rounds_(group_, domain, placement_, settings) {}

void Engine::stop_if_wanted() const {
  if (must_stop()) throw Interrupted("the run was interrupted");
}

void Engine::start_meter() { meter_.emplace(group_, buses_of(placement_.devices)); }

JobEnergy Engine::energy() { return meter_->finish(buses_of(placement_.devices)); }

void Engine::start(const Equations& equations) {
  norm_scale_ = equations.norm_scale;
  rounds_.drop_graphs();
  group_.agree([&] {
    for (Block& block : blocks()) block.start(equations, placement_.shape);
  });
  rounds_.choose_overlap();
  rounds_.exchange_halos();
}

void Engine::resume(const Position& position) {
  position_ = position;
  resumed_at_ = position.sweeps;
  rounds_.exchange_halos();
}

void Engine::collect(std::size_t keep) {
  for (const SweepSquares& squares : rounds_.collect(keep)) position_.unheard.push_back(squares);
}

void Engine::tell(Monitor& monitor, Index before_sweep) {
  std::vector<SweepSquares>& unheard = position_.unheard;
  auto next = unheard.begin();
  for (; next != unheard.end() && next->sweep < before_sweep; ++next) {
    monitor.observe(next->sweep, std::sqrt(next->sum) / norm_scale_);
  }
  unheard.erase(unheard.begin(), next);
}

void Engine::sweep_once() {
  rounds_.queue(position_.sweeps, 1, {});
  rounds_.collect(0);
}

void Engine::look_ahead(double share, const std::function<void()>& look) {
  prepare_single_sweeps();
  sweep_once();
  for (Block& block : blocks()) block.shorten_sweep(share);
  wait_for_devices();
  exchange_halos();
  look();
  // The sweep only read the other copy, so that still has the field and its halos.
  for (Block& block : blocks()) block.count(1);
}

void Engine::wait_for_devices() {
  for (const auto& device : placement_.devices) device->queue(Lane::main).wait();
}

void Engine::timed(const std::function<void()>& work) {
  if (meter_) {
    meter_->meter().begin();
    group_.barrier();  // Readings take some ranks longer, and the others must not time their wait for them.
  }
  const double started = seconds_now();
  work();
  const double taken = seconds_now() - started;
  if (meter_) meter_->meter().end();
  seconds_ += group_.reduced(taken, Reduce::max);
}

void Engine::run(const std::function<bool()>& unfinished, const std::function<void()>& iterate,
                 Interruption* interruption) {
  do {
    timed([&] {
      const Phase phase("sweeps");
      for (bool interrupted = false; !interrupted && unfinished();) {
        iterate();
        ++position_.sweeps;
        interrupted = must_stop() || (interruption != nullptr && interruption->due());
      }
    });
    stop_if_wanted();
  } while (interruption != nullptr && interruption->take() && unfinished());
  exchange_halos();
}

void Engine::run(std::optional<Index> limit, Monitor& monitor, Interruption* interruption) {
  const Index depth = placement_.depth;
  Index& done = position_.sweeps;
  const Index end = limit.value_or(round_down(std::numeric_limits<Index>::max(), depth));
  const auto unfinished = [&] { return done < end && !monitor.says_stop(); };
  if (unfinished()) rounds_.prepare(round_lengths(done, end, depth));

  const auto sweep_until_interrupted = [&] {
    const Phase phase("sweeps");
    for (bool interrupted = false; unfinished() && !interrupted;) {
      const auto sweeps = static_cast<int>(std::min(depth - done % depth, end - done));
      SweepSet measured;
      for (int i = 0; i < sweeps; ++i) measured[i] = monitor.wants(done + i);
      rounds_.queue(done, sweeps, measured);
      done += sweeps;
      collect(1);
      // What the monitor has heard depends on `done` alone, so a run that is cut anywhere goes on as an unbroken one.
      tell(monitor, round_down(done, depth) - depth);
      interrupted = must_stop() || (interruption != nullptr && interruption->due());
    }
    collect(0);
  };
  do {
    timed(sweep_until_interrupted);
    stop_if_wanted();
  } while (interruption != nullptr && interruption->take() && unfinished());

  tell(monitor, done);
}

}  // namespace exastep
