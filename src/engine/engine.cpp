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
        for (const bool measure : {false, true}) block.prepare(static_cast<int>(sweeps), measure);
      }
      block.device().wait();
    }
  });
}

void Engine::queue_round(int sweeps, Readout* readout) {
  std::size_t number = 0;
  for (Block& block : blocks()) {
    block.advance(sweeps, readout == nullptr ? nullptr : as<double>(readout->squares[number]));
    if (readout != nullptr) readout->done[number++]->record();
  }
  if (readout != nullptr) std::tie(readout->first, readout->count) = std::pair(sweeps_done_, sweeps);
  sweeps_done_ += sweeps;
  exchange_halos();
}

bool Engine::report(const Readout& readout, Monitor& monitor) const {
  std::vector<double> norms(readout.count);
  for (std::size_t block = 0; block < readout.squares.size(); ++block) {
    readout.done[block]->wait();
    for (int sweep = 0; sweep < readout.count; ++sweep) norms[sweep] += as<double>(readout.squares[block])[sweep];
  }
  group_.reduce_all(norms, Reduce::sum);
  for (double& norm : norms) norm = std::sqrt(norm) / norm_scale_;
  return monitor.observe(readout.first, norms);
}

void Engine::run(std::optional<Index> limit, Monitor& monitor) {
  prepare(limit);
  const Index end = limit.value_or(std::numeric_limits<Index>::max());
  const auto started = std::chrono::steady_clock::now();
  const Readout* pending = nullptr;
  for (bool go_on = true; go_on && sweeps_done_ < end;) {
    const auto sweeps = static_cast<int>(std::min<Index>(placement_.depth, end - sweeps_done_));
    Readout* spare = &readouts_[pending == readouts_.data() ? 1 : 0];
    Readout* readout = monitor.wants(sweeps_done_, sweeps) ? spare : nullptr;
    queue_round(sweeps, readout);
    if (pending != nullptr) go_on = report(*pending, monitor);
    pending = readout;
  }
  if (pending != nullptr) report(*pending, monitor);
  for (const Block& block : blocks()) block.device().wait();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  seconds_ += group_.reduced(taken.count(), Reduce::max);
}

}  // namespace exastep
