#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace exastep {

using Index = std::int64_t;

/// A node's position or a count along x, y and z. In 2D, z is 0 and its count 1.
using Point = std::array<Index, 3>;

/// Sides are numbered x_min, x_max, y_min, y_max, z_min, z_max: 2 * axis, plus 1 at the high end.
constexpr int max_sides = 6;

constexpr Index divide_up(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index floor_divide(Index value, Index unit) { return value / unit - (value % unit < 0 ? 1 : 0); }
constexpr Index round_down(Index value, Index unit) { return floor_divide(value, unit) * unit; }
constexpr Index round_up(Index value, Index unit) { return round_down(value + unit - 1, unit); }

/// The nodes from `lo` up to, but not including, `hi`.
struct Box {
  Point lo{};
  Point hi{};

  [[nodiscard]] Index extent(int axis) const { return std::max<Index>(0, hi[axis] - lo[axis]); }
  [[nodiscard]] Point shape() const { return {extent(0), extent(1), extent(2)}; }
  [[nodiscard]] Index cells() const { return extent(0) * extent(1) * extent(2); }
  [[nodiscard]] bool empty() const { return cells() == 0; }
  [[nodiscard]] bool spans(int axis, Index position) const { return lo[axis] <= position && position < hi[axis]; }
  [[nodiscard]] bool contains(const Point& at) const { return spans(0, at[0]) && spans(1, at[1]) && spans(2, at[2]); }

  /// This box with another range along one axis.
  [[nodiscard]] Box with(int axis, Index from, Index to) const {
    Box box = *this;
    box.lo[axis] = from;
    box.hi[axis] = to;
    return box;
  }

  auto operator<=>(const Box&) const = default;
};

Box box_at(const Point& node);
Box intersect(const Box& one, const Box& other);
Box shifted(const Box& box, const Point& by);

/// Grows the first `dims` axes at both ends. An empty box stays empty.
Box grown(const Box& box, Index by, int dims);

/// Disjoint boxes that cover what `hole` leaves of `box`.
std::vector<Box> subtract(const Box& box, const Box& hole);

/// Piece `part` of `parts` nearly equal ones along an axis. The low pieces are the smaller ones.
Box share(const Box& box, int axis, Index part, Index parts);
/// Cuts across its longest axis. The low half comes first.
std::array<Box, 2> bisected(const Box& box);

/// Cuts a box into nearly equal pieces of at most `largest`, x fastest.
std::vector<Box> chunks(const Box& box, const Point& largest);

/// Cuts a box into pieces of at most that many nodes, whose rows are as long as they can be.
std::vector<Box> slabs_of(const Box& box, Index most_nodes);

/// Calls `visit(node)` in storage order, x fastest.
template <class Visit>
void for_each_node(const Box& box, Visit&& visit) {
  for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
    for (Index y = box.lo[1]; y < box.hi[1]; ++y) {
      for (Index x = box.lo[0]; x < box.hi[0]; ++x) visit(Point{x, y, z});
    }
  }
}

/// Calls `visit(node)` for the first node of every row along x.
template <class Visit>
void for_each_row(const Box& box, Visit&& visit) {
  if (!box.empty()) for_each_node(box.with(0, box.lo[0], box.lo[0] + 1), visit);
}

}  // namespace exastep
