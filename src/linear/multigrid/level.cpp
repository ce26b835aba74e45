#include "linear/multigrid/level.hpp"

#include "base/error.hpp"

namespace exastep::multigrid {

LevelBlocks geometric_blocks(const Workers& workers, const Domain& domain, const Decomposition& parts, Index depth) {
  LevelBlocks blocks;
  for (const auto& [box, owner] : parts) {
    if (owner.rank != workers.group().rank()) continue;
    blocks.emplace_back(workers.device(owner.slot), owner.slot, box,
                        Layout::padded(domain.reach(box, depth, 1), box.lo[0]));
  }
  return blocks;
}

std::vector<std::size_t> parts_of_rank(const Decomposition& parts, const Communicator& group) {
  std::vector<std::size_t> own;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].owner.rank == group.rank()) own.push_back(part);
  }
  return own;
}

void complete(Exchange& exchange, const ArrayList& arrays) {
  std::vector<std::byte*> bytes;
  for (float* array : arrays) bytes.push_back(reinterpret_cast<std::byte*>(array));
  exastep::complete(exchange, bytes);
}

Level::Level(Workers& workers, const Domain& domain, Decomposition parts)
    : workers_(workers),
      domain_(domain),
      parts_(std::move(parts)),
      depth_(box_depth),
      blocks_(geometric_blocks(workers, domain, parts_, box_depth)) {
  finish({domain, parts_, box_depth, {sizeof(float)}});
}

Level::Level(Workers& workers, Decomposition parts, LevelBlocks blocks, TaskList packing,
             std::vector<Transfer> transfers)
    : workers_(workers),
      domain_{.points = {parts.back().box.hi[0], 1, 1}},
      parts_(std::move(parts)),
      blocks_(std::move(blocks)),
      packing_(std::move(packing)),
      transfers_(std::move(transfers)) {
  finish({domain_, parts_, 1, {sizeof(float)}, transfers_});
}

void Level::finish(const HaloSpec& spec) {
  std::vector<Layout> layouts;
  workers_.group().agree([&] {
    for (LevelBlock& block : blocks_) {
      for (float** array : {&block.rhs, &block.correction, &block.spare}) *array = block.make_array();
      layouts.push_back(block.layout());
    }
  });
  if (parts_.size() == 1 && domain_.periodic == std::array<bool, 3>{}) return;
  halos_.emplace(workers_.transport(), spec, layouts, workers_.through_self() && parts_.size() > 1);
}

Level::~Level() {
  // Memory can be freed only once the work that waits for other ranks has ended.
  if (failing()) workers_.transport().abandon();
}

std::vector<Transfer> Level::transfers_to(std::size_t part) const {
  std::vector<Transfer> found = transfers_ ? *transfers_ : plan_halos(domain_, parts_, 1, parts_[part].owner);
  std::erase_if(found, [&](const Transfer& transfer) { return transfer.to_part != part; });
  return found;
}

void Level::add(const TaskList& tasks) {
  auto block = blocks_.begin();
  for (const Task& task : tasks) add(*block++, task);
}

void Level::flush() {
  for (const LevelBlock& block : blocks_) {
    std::vector<Task>& chain = chains_[&block];
    if (!chain.empty()) workers_.run(block.slot(), chain);
    chain.clear();
  }
}

void Level::run_alone(const TaskList& tasks) {
  flush();
  add(tasks);
  flush();
}

void Level::exchange(const ArrayList& arrays) {
  if (!halos_) return;
  for (std::size_t i = 0; i < packing_.size(); ++i) std::get<Pack>(packing_[i].step).values = arrays[i];
  run_alone(packing_);
  complete(*halos_, arrays);
}

void Level::invert_diagonal() {
  for (LevelBlock& block : blocks_) {
    if (block.scaling == nullptr) block.scaling = block.make_array();
    add(block, block.task(Invert{block.a, block.rhs, block.scaling}, block.owned()));
  }
  flush();
}

}  // namespace exastep::multigrid
