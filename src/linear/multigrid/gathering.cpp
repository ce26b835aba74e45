#include "linear/multigrid/gathering.hpp"

namespace exastep::multigrid {
namespace {

ArrayList joined(ArrayList first, const ArrayList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Gathering::Gathering(Level& merged, const Decomposition& scattered)
    : merged_(merged), inlets_(geometric_blocks(merged.workers(), merged.domain(), scattered, 0)) {
  std::vector<Layout> layouts;
  for (LevelBlock& inlet : inlets_) {
    for (float** array : {&inlet.rhs, &inlet.correction, &inlet.scaling}) *array = inlet.make_array();
    layouts.push_back(inlet.layout());
  }
  for (const LevelBlock& block : merged.blocks()) layouts.push_back(block.layout());

  HaloSpec spec{merged.domain(), scattered, 0, {sizeof(float)}, std::vector<Transfer>()};
  spec.parts.insert(spec.parts.end(), merged.parts().begin(), merged.parts().end());
  for (std::size_t part = 0; part < scattered.size(); ++part) {
    const Box& box = scattered[part].box;
    if (box.empty()) continue;
    const auto whole =
        std::ranges::find_if(merged.parts(), [&](const Subdomain& one) { return one.box.contains(box.lo); });
    spec.transfers->push_back({part, scattered.size() + (whole - merged.parts().begin()), box, box});
  }
  const Workers& workers = merged.workers();
  inward_.emplace(workers.transport(), spec, layouts, workers.through_self());
  for (Transfer& transfer : *spec.transfers) std::swap(transfer.from_part, transfer.to_part);
  outward_.emplace(workers.transport(), spec, layouts, workers.through_self());
}

void Gathering::gather(const ArrayList& from_inlets, const ArrayList& to_level) {
  complete(*inward_, joined(from_inlets, to_level));
}

void Gathering::scatter(float* LevelBlock::*array) {
  complete(*outward_, joined(arrays_of(inlets_, array), arrays_of(merged_.blocks(), array)));
}

void Coarsening::sum_equations(Level& fine) const {
  fine.add(sums);
  fine.flush();
  for (const auto& [of_inlets, of_level] : summed) {
    if (gathering) gathering->gather(of_inlets, of_level);
    level->exchange(of_level);
  }
}

void Coarsening::invert_diagonal() const {
  level->invert_diagonal();
  if (gathering) gathering->scatter(&LevelBlock::scaling);
}

}  // namespace exastep::multigrid
