#include "grid/box.hpp"

namespace exastep {

Box box_at(const Point& node) { return {node, {node[0] + 1, node[1] + 1, node[2] + 1}}; }

Box intersect(const Box& one, const Box& other) {
  Box both;
  for (int axis = 0; axis < 3; ++axis) {
    both.lo[axis] = std::max(one.lo[axis], other.lo[axis]);
    both.hi[axis] = std::min(one.hi[axis], other.hi[axis]);
  }
  return both;
}

Box shifted(const Box& box, const Point& by) {
  Box moved = box;
  for (int axis = 0; axis < 3; ++axis) moved = moved.with(axis, box.lo[axis] + by[axis], box.hi[axis] + by[axis]);
  return moved;
}

Box grown(const Box& box, Index by, int dims) {
  if (box.empty()) return {};
  Box larger = box;
  for (int axis = 0; axis < dims; ++axis) larger = larger.with(axis, box.lo[axis] - by, box.hi[axis] + by);
  return larger;
}

std::vector<Box> subtract(const Box& box, const Box& hole) {
  const Box cut = intersect(box, hole);
  std::vector<Box> pieces;
  if (cut.empty()) {
    pieces.push_back(box);
  } else {
    Box rest = box;
    for (int axis = 2; axis >= 0; --axis) {
      pieces.push_back(rest.with(axis, rest.lo[axis], cut.lo[axis]));
      pieces.push_back(rest.with(axis, cut.hi[axis], rest.hi[axis]));
      rest = rest.with(axis, cut.lo[axis], cut.hi[axis]);
    }
  }
  std::erase_if(pieces, [](const Box& piece) { return piece.empty(); });
  return pieces;
}

Box share(const Box& box, int axis, Index part, Index parts) {
  const Index least = box.extent(axis) / parts;
  const Index smaller_parts = parts - box.extent(axis) % parts;
  const auto start = [&](Index of) { return box.lo[axis] + of * least + std::max<Index>(0, of - smaller_parts); };
  return box.with(axis, start(part), start(part + 1));
}

std::array<Box, 2> bisected(const Box& box) {
  const Point shape = box.shape();
  const auto axis = static_cast<int>(std::ranges::max_element(shape) - shape.begin());
  return {share(box, axis, 0, 2), share(box, axis, 1, 2)};
}

std::vector<Box> chunks(const Box& box, const Point& largest) {
  Box counts;
  for (int axis = 0; axis < 3; ++axis) counts.hi[axis] = divide_up(box.extent(axis), largest[axis]);
  std::vector<Box> pieces;
  for_each_node(counts, [&](const Point& part) {
    Box piece = box;
    for (int axis = 0; axis < 3; ++axis) piece = share(piece, axis, part[axis], counts.hi[axis]);
    pieces.push_back(piece);
  });
  return pieces;
}

std::vector<Box> slabs_of(const Box& box, Index most_nodes) {
  if (box.empty()) return {};
  const Index rows = std::max<Index>(1, most_nodes / box.extent(0));
  return chunks(box, {most_nodes, rows, std::max<Index>(1, rows / box.extent(1))});
}

}  // namespace exastep
