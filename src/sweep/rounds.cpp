#include "sweep/rounds.hpp"

#include "base/phase.hpp"
#include "transport/choice.hpp"

namespace exastep {
namespace {

/// Each lane of each block sums its squares in a row of its own.
constexpr Index lanes = 2;

std::vector<std::byte*> fields_of(const std::list<Block>& blocks, int sweeps_later) {
  std::vector<std::byte*> fields;
  for (const Block& block : blocks) fields.push_back(block.field_after(sweeps_later));
  return fields;
}

}  // namespace

Rounds::Rounds(const Communicator& group, const Domain& domain, Placement& placement, const EngineSettings& settings)
    : blocks_(placement.blocks), depth_(placement.depth), settings_(settings), waited_(placement.devices.size()) {
  std::map<Endpoint, Index> blocks_on;
  Index most_on_a_device = 0;  // Of any rank, since the reductions must be equally long.
  for (const Part& part : placement.parts) {
    most_on_a_device = std::max(most_on_a_device, ++blocks_on[part.owner]);
    if (part.owner.rank == group.rank()) block_slots_.push_back(part.owner.slot);
  }
  std::vector<Layout> layouts;
  for (const Block& block : blocks_) layouts.push_back(block.layout());

  Site place(group, placement.devices);
  place.peer_access = settings.peer_access;
  transport_ = open_transport(placement.transport.name, place);
  exchange_.emplace(*transport_, HaloSpec{domain, placement.parts, placement.halo, {bytes_of(settings.precision)}},
                    layouts, placement.transport.through_self);
  uses_graphs_ = settings.graphs && place.on_gpu && (!exchange_->uses_transport() || transport_->can_be_captured());

  for (Readout& readout : readouts_) {
    readout.squares = transport_->make_reduction(most_on_a_device * lanes * depth_, Reduce::sum);
    for (int slot = 0; slot < place.slots(); ++slot) {
      readout.done.push_back(main_queue(slot).make_marker(false));
      if (!settings.time_waits) continue;
      readout.swept.push_back(main_queue(slot).make_marker(true));
      readout.filled.push_back(main_queue(slot).make_marker(true));
    }
  }
}

Rounds::~Rounds() {
  // Before the readouts, whose memory can be freed only once the exchange has ended any work that is stuck.
  graphs_.clear();
  exchange_.reset();
}

void Rounds::choose_overlap() {
  const bool pays =
      std::any_of(blocks_.begin(), blocks_.end(), [](const Block& block) { return block.overlap_pays(); });
  overlaps_ = exchange_->uses_transport() && settings_.overlap.value_or(pays);
  any_overlaps_ = site().group.any(overlaps_);
  for (Block& block : blocks_) block.set_edges_first(overlaps_);
}

void Rounds::prepare(const std::vector<int>& lengths) {
  const Phase phase("prepare");
  site().group.agree([&] {
    for (Block& block : blocks_) {
      for (const int sweeps : lengths) {
        for (const SweepSet measured : {SweepSet(), ~SweepSet()}) block.prepare(sweeps, measured);
      }
    }
  });
  for (const int sweeps : lengths) {
    // Counting two equal rounds passes through both turns, and leaves everything as it was.
    for (int round = 0; round < 2 && uses_graphs_; ++round) {
      for (const bool measured : {false, true}) graph_of(sweeps, measured);
      count_round(sweeps);
    }
  }
  for (int slot = 0; slot < site().slots(); ++slot) main_queue(slot).wait();
  site().group.barrier();
}

void Rounds::queue_stage(Stage stage, int sweeps, SweepSet measured) {
  Reduction& squares = *readouts_[exchange_->turn()].squares;
  std::vector<Index> rows_taken(site().slots());
  auto slot = block_slots_.begin();
  for (const Block& block : blocks_) {
    const Index row = lanes * rows_taken[*slot]++ + (stage == Stage::edges ? 1 : 0);
    block.queue(stage, sweeps, measured, squares.terms(*slot++) + row * depth_);
  }
}

void Rounds::queue_work(int sweeps, SweepSet measured) {
  const std::vector<std::byte*> fields = fields_of(blocks_, sweeps);
  const Readout& readout = readouts_[exchange_->turn()];
  const auto record = [](const auto& markers) {
    for (const auto& marker : markers) marker->record();
  };
  queue_stage(Stage::whole, sweeps, measured);
  if (overlaps_) {
    for (Device* device : site().devices) device->queue(Lane::urgent).follow(device->queue(Lane::main));
    queue_stage(Stage::edges, sweeps, measured);
    exchange_->pack(fields, Lane::urgent);
    for (const Block& block : blocks_) {
      // Priority cannot take a GPU back from a running kernel, so such an interior must let the packing go first.
      if (block.fills_device()) block.device().queue(Lane::main).follow(block.device().queue(Lane::urgent));
    }
    exchange_->send(Lane::urgent);
    queue_stage(Stage::interior, sweeps, measured);
    record(readout.swept);
  } else {
    record(readout.swept);
    exchange_->pack(fields, Lane::main);
    exchange_->send(Lane::main);
  }
  exchange_->receive(fields);
  record(readout.filled);
}

const Replay& Rounds::graph_of(int sweeps, bool measured) {
  Replay& graph = graphs_[{sweeps, measured, exchange_->turn(), fields_of(blocks_, 0)}];
  if (graph) return graph;
  const Phase phase("capture");
  // Nothing may be compiled or allocated during a capture. After `prepare`, this finds all done.
  for (Block& block : blocks_) block.prepare(sweeps, measured ? ~SweepSet() : SweepSet());
  // A graph measures all its sweeps or none, so that there are few. One graph, on the first device, drives them all.
  return graph = main_queue(0).capture([this, sweeps, measured] {
    for (int slot = 1; slot < site().slots(); ++slot) main_queue(slot).follow(main_queue(0));
    queue_work(sweeps, measured ? ~SweepSet() : SweepSet());
    for (int slot = 1; slot < site().slots(); ++slot) main_queue(0).follow(main_queue(slot));
  });
}

void Rounds::count_round(int sweeps) {
  for (Block& block : blocks_) block.count(sweeps);
  exchange_->next_turn();
}

void Rounds::queue(Index first_sweep, int sweeps, SweepSet measured) {
  const Phase phase("round");
  if (uses_graphs_) {
    graph_of(sweeps, measured.any())();
  } else {
    queue_work(sweeps, measured);
  }
  const Readout& readout = readouts_[exchange_->turn()];
  if (measured.any()) {
    readout.squares->begin();
  } else {
    for (const auto& marker : readout.done) marker->record();
  }
  under_way_.push_back({first_sweep, measured, exchange_->turn()});
  count_round(sweeps);
}

std::vector<SweepSquares> Rounds::collect(std::size_t keep) {
  std::vector<SweepSquares> found;
  for (; under_way_.size() > keep; under_way_.pop_front()) {
    const auto& [first_sweep, measured, turn] = under_way_.front();
    const Readout& readout = readouts_[turn];
    const Phase phase(measured.any() ? "norm" : "wait");
    if (measured.any()) {
      const std::vector<double> rows = readout.squares->end();
      for (int i = 0; i < depth_; ++i) {
        if (!measured[i]) continue;
        SweepSquares& squares = found.emplace_back(SweepSquares{first_sweep + i});
        for (std::size_t at = i; at < rows.size(); at += depth_) squares.sum += rows[at];
      }
    } else {
      for (const auto& marker : readout.done) transport_->wait(*marker);
    }
    for (std::size_t slot = 0; slot < readout.filled.size(); ++slot) {
      waited_[slot] += readout.filled[slot]->seconds_since(*readout.swept[slot]);
    }
  }
  return found;
}

void Rounds::exchange_halos(Quantity quantity) {
  std::vector<std::byte*> fields;
  for (const Block& block : blocks_) fields.push_back(block.array_of(quantity));
  exchange_->begin(fields);
  exchange_->end(fields);
  for (const auto& marker : readouts_[0].done) marker->record();
  for (const auto& marker : readouts_[0].done) transport_->wait(*marker);
}

std::optional<double> Rounds::wait_seconds() const {
  return settings_.time_waits ? std::optional(*std::max_element(waited_.begin(), waited_.end())) : std::nullopt;
}

}  // namespace exastep
