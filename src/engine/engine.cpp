#include "engine/engine.hpp"

#include <chrono>
#include <cmath>
#include <limits>

namespace exastep {

Engine::Engine(Communicator group, const Domain& domain, const Equations& equations, const EngineSettings& settings)
    : group_(std::move(group)),
      domain_(domain),
      precision_(settings.precision),
      placement_(place(group_, domain, equations, settings)) {
  ExchangeSetup setup{group_, domain, placement_.parts, {}, placement_.depth, bytes_of(precision_)};
  auto block = blocks().begin();
  for (std::size_t part = 0; part < setup.parts.size(); ++part) {
    if (setup.parts[part].rank != group_.rank()) continue;
    setup.local.push_back({part, &block->device(), block->layout()});
    for (Readout& readout : readouts_) {
      readout.squares.push_back(block->device().allocate_staging(max_depth * sizeof(double)));
      readout.done.push_back(block->device().make_marker());
    }
    ++block;
  }
  exchange_ = make_exchange(placement_.transport, setup);
}

void Engine::start(const Equations& equations) {
  norm_scale_ = equations.norm_scale;
  group_.agree([&] {
    for (Block& block : blocks()) block.start(equations);
  });
  exchange_halos();
}

void Engine::exchange_halos() {
  std::vector<std::byte*> fields;
  for (const Block& block : blocks()) fields.push_back(block.field());
  exchange_->begin(fields);
  exchange_->end(fields);
}

void Engine::prepare(std::optional<Index> limit) {
  const Index depth = placement_.depth;
  const Index left = limit ? *limit - sweeps_done_ : depth;
  group_.agree([&] {
    for (Block& block : blocks()) {
      for (const Index sweeps : {std::min(left, depth), left % depth}) {
        for (const SweepSet measured : {SweepSet(), ~SweepSet()}) block.prepare(static_cast<int>(sweeps), measured);
      }
      block.device().wait();
    }
  });
}

void Engine::queue_round(int sweeps, Readout& readout) {
  std::size_t number = 0;
  for (Block& block : blocks()) {
    block.advance(sweeps, readout.measured, as<double>(readout.squares[number]));
    if (readout.measured.any()) readout.done[number]->record();
    ++number;
  }
  sweeps_done_ += sweeps;
  exchange_halos();
}

bool Engine::report(const Readout& readout, Monitor& monitor) const {
  if (readout.measured.none()) return true;
  std::vector<double> squares(placement_.depth);
  for (std::size_t block = 0; block < readout.squares.size(); ++block) {
    readout.done[block]->wait();
    for (int i = 0; i < placement_.depth; ++i)
      squares[i] += readout.measured[i] ? as<double>(readout.squares[block])[i] : 0;
  }
  group_.reduce_all(squares, Reduce::sum);
  bool go_on = true;
  for (int i = 0; i < placement_.depth; ++i) {
    if (readout.measured[i]) go_on = monitor.observe(readout.first + i, std::sqrt(squares[i]) / norm_scale_) && go_on;
  }
  return go_on;
}

void Engine::run(std::optional<Index> limit, Monitor& monitor) {
  prepare(limit);
  const Index end = limit.value_or(std::numeric_limits<Index>::max());
  const auto started = std::chrono::steady_clock::now();
  auto& [newest, previous] = readouts_;
  previous.measured.reset();
  for (bool go_on = true; go_on && sweeps_done_ < end; std::swap(newest, previous)) {
    const auto sweeps = static_cast<int>(std::min<Index>(placement_.depth, end - sweeps_done_));
    newest.first = sweeps_done_;
    newest.measured.reset();
    for (int i = 0; i < sweeps; ++i) newest.measured[i] = monitor.wants(sweeps_done_ + i);
    queue_round(sweeps, newest);
    go_on = report(previous, monitor);
  }
  report(previous, monitor);
  for (const Block& block : blocks()) block.device().wait();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  seconds_ += group_.reduced(taken.count(), Reduce::max);
}

}  // namespace exastep
