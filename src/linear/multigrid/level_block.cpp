#include "linear/multigrid/level_block.hpp"

namespace exastep::multigrid {

LevelBlock::LevelBlock(Device& device, int slot, const Box& owned, const Layout& layout)
    : device_(&device), slot_(slot), owned_(owned), layout_(layout) {
  a.origin = layout.origin;
  std::ranges::copy(layout.stride, std::begin(a.stride));
}

Indexing LevelBlock::indexing() const { return {layout_.origin, {1, layout_.stride[1], layout_.stride[2]}}; }

Indexing LevelBlock::indexing_from_corner() const {
  Indexing moved = indexing();
  moved.origin = layout_.index(owned_.lo);
  return moved;
}

std::vector<int> LevelBlock::node_indices() const {
  std::vector<int> indices;
  indices.reserve(owned_.cells());
  for_each_node(owned_, [&](const Point& at) { indices.push_back(static_cast<int>(layout_.index(at))); });
  return indices;
}

void LevelBlock::set_matrix(DeviceMatrix matrix) {
  a.form = Form::algebraic;
  a.sink = keep(std::move(matrix.sink));
  a.starts = keep(std::move(matrix.starts));
  a.neighbours = keep(std::move(matrix.neighbours));
  a.weights = keep(std::move(matrix.weights));
}

ArrayList arrays_of(const LevelBlocks& blocks, float* LevelBlock::*array) {
  ArrayList arrays;
  for (const LevelBlock& block : blocks) arrays.push_back(block.*array);
  return arrays;
}

}  // namespace exastep::multigrid
