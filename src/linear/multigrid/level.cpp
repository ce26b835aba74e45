#include "linear/multigrid/level.hpp"

#include "base/error.hpp"

namespace exastep::multigrid {

Pieces box_pieces(const Workers& workers, const Domain& domain, const Decomposition& parts, Index depth) {
  Pieces pieces;
  for (const auto& [box, owner] : parts) {
    if (owner.rank != workers.group().rank()) continue;
    pieces.emplace_back(workers.device(owner.slot), owner.slot, box,
                        Layout::padded(domain.reach(box, depth, 1), box.lo[0]));
  }
  return pieces;
}

void complete(Exchange& exchange, const ArrayList& arrays) {
  std::vector<std::byte*> bytes;
  for (float* array : arrays) bytes.push_back(reinterpret_cast<std::byte*>(array));
  exchange.begin(bytes);
  exchange.end(bytes);
}

Level::Level(Workers& workers, const Domain& domain, Decomposition parts)
    : workers_(workers),
      domain_(domain),
      parts_(std::move(parts)),
      depth_(box_depth),
      pieces_(box_pieces(workers, domain, parts_, box_depth)) {
  finish({domain, parts_, box_depth, {sizeof(float)}});
}

Level::Level(Workers& workers, Decomposition parts, Pieces pieces, TaskList packing, std::vector<Transfer> transfers)
    : workers_(workers),
      domain_{.points = {parts.back().box.hi[0], 1, 1}},
      parts_(std::move(parts)),
      pieces_(std::move(pieces)),
      packing_(std::move(packing)) {
  finish({domain_, parts_, 1, {sizeof(float)}, std::move(transfers)});
}

void Level::finish(const HaloSpec& spec) {
  std::vector<Layout> layouts;
  workers_.group().agree([&] {
    for (Piece& piece : pieces_) {
      for (float** array : {&piece.demand, &piece.correction, &piece.spare}) *array = piece.make_array();
      layouts.push_back(piece.layout());
    }
  });
  if (parts_.size() == 1 && domain_.periodic == std::array<bool, 3>{}) return;
  halos_.emplace(workers_.transport(), spec, layouts, workers_.through_self() && parts_.size() > 1);
}

Level::~Level() {
  // Memory can be freed only once the work that waits for other ranks has ended.
  if (failing()) workers_.transport().abandon();
}

void Level::add(const TaskList& tasks) {
  auto piece = pieces_.begin();
  for (const Task& task : tasks) add(*piece++, task);
}

void Level::flush() {
  for (const Piece& piece : pieces_) {
    std::vector<Task>& chain = chains_[&piece];
    if (!chain.empty()) workers_.run(piece.slot(), chain);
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
  for (Piece& piece : pieces_) {
    piece.scaling = piece.make_array();
    add(piece, piece.task(Invert{piece.a, piece.demand, piece.scaling}, piece.owned()));
  }
  flush();
}

}  // namespace exastep::multigrid
