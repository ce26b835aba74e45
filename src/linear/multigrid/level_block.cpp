#include "linear/multigrid/level_block.hpp"

namespace exastep::multigrid {

Piece::Piece(Device& device, int slot, const Box& owned, const Layout& layout)
    : device_(&device), slot_(slot), owned_(owned), layout_(layout) {
  a.origin = layout.origin;
  std::ranges::copy(layout.stride, std::begin(a.stride));
}

Indexing Piece::indexing() const { return {layout_.origin, {1, layout_.stride[1], layout_.stride[2]}}; }

Indexing Piece::indexing_from_corner() const {
  Indexing moved = indexing();
  moved.origin = layout_.index(owned_.lo);
  return moved;
}

std::vector<int> Piece::node_indices() const {
  std::vector<int> indices;
  indices.reserve(owned_.cells());
  for_each_node(owned_, [&](const Point& at) { indices.push_back(static_cast<int>(layout_.index(at))); });
  return indices;
}

std::vector<float> Piece::download(const float* array) const {
  const auto& [memory, bytes] = arrays_.at(array);
  std::vector<float> values(bytes / sizeof(float));
  Queue& queue = device_->queue(Lane::main);
  queue.copy_bytes(reinterpret_cast<std::byte*>(values.data()), memory.get(), bytes);
  queue.wait();
  return values;
}

std::byte* Piece::keep(Memory memory, Index bytes) {
  std::byte* start = memory.get();
  arrays_.try_emplace(start, std::move(memory), bytes);
  return start;
}

ArrayList arrays_of(const Pieces& pieces, float* Piece::*array) {
  ArrayList arrays;
  for (const Piece& piece : pieces) arrays.push_back(piece.*array);
  return arrays;
}

}  // namespace exastep::multigrid
