// What a thread of the tower kernel holds of one plane, and how it gets that from memory and from other threads.
// Settings: thread_rows.
#pragma once

#include "backend/gpu/kernels/common.cuh"

namespace exastep::cuda {

constexpr int columns = Packet::size;

/// Calls `visit(row, column, bit)` for each of a thread's nodes. Sets of nodes have that bit for it.
template <class Visit>
EXASTEP_INLINE void for_each_own(Visit visit) {
  EXASTEP_UNROLL
  for (int row = 0; row < thread_rows; ++row) {
    EXASTEP_UNROLL
    for (int x = 0; x < columns; ++x) visit(row, x, 1U << (row * columns + x));
  }
}

struct Plane {
  Packet rows[thread_rows];

  EXASTEP_INLINE Real& operator()(int row, int x) { return rows[row].node[x]; }
  EXASTEP_INLINE Real operator()(int row, int x) const { return rows[row].node[x]; }
};

/// Where threads leave each other their first and last rows. Those at the tile's edge get rows that are of no use.
struct PlaneRims {
  static constexpr int last = thread_rows > 1 ? 1 : 0;
  Packet rows[last + 1][tower_threads];

  EXASTEP_INLINE void put(const Plane& plane) {
    rows[0][threadIdx.x] = plane.rows[0];
    rows[last][threadIdx.x] = plane.rows[thread_rows - 1];
  }
};

/// A plane with the nodes beside it, but for the corners. All threads of a warp make it together.
class FramedPlane {
 public:
  EXASTEP_INLINE FramedPlane(const Plane& plane, const PlaneRims& rims) {
    const Packet above = rims.rows[PlaneRims::last][(threadIdx.x + tower_threads - tower_lanes) % tower_threads];
    const Packet below = rims.rows[0][(threadIdx.x + tower_lanes) % tower_threads];
    for_each_own([&](int row, int x, unsigned /*bit*/) {
      nodes_[row + 1][x + 1] = plane(row, x);
      if (row == 0) nodes_[0][x + 1] = above.node[x];
      if (row == 0) nodes_[thread_rows + 1][x + 1] = below.node[x];
      if (x == 0) nodes_[row + 1][0] = __shfl_up_sync(all_lanes, plane(row, columns - 1), 1);
      if (x == 0) nodes_[row + 1][columns + 1] = __shfl_down_sync(all_lanes, plane(row, 0), 1);
    });
  }

  EXASTEP_INLINE Real operator()(int row, int x) const { return nodes_[row + 1][x + 1]; }

 private:
  Real nodes_[thread_rows + 2][columns + 2];
};

/// Where a thread's nodes lie. One that the pass may not read takes the place of one that it may, so that no load needs
/// a condition. Its values reach no result. Planes count from the first that may be read, which keeps them in 32 bits.
class Footprint {
 public:
  EXASTEP_INLINE Footprint(const Operator<Real>& op, const Towers& work, Index x, Index y, Index z)
      : op_(op), x_(x + columns > work.readable.lo[0] && x < work.readable.hi[0] ? x : work.first_x), z_(z) {
    last_plane_ = plane_of(work.readable.hi[2] - 1);
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      y_[row] = clamped(y + row, work.readable.lo[1], work.readable.hi[1] - 1);
      first_[row] = op.origin + x_ + y_[row] * op.stride[1] + z * op.stride[2];
    }
  }

  struct Node {
    Index at[3];
    Index index;
  };

  /// One that is far away stays so.
  [[nodiscard]] EXASTEP_INLINE int plane_of(Index z) const {
    constexpr Index far = 1 << 20;
    return static_cast<int>(clamped(z - z_, -far, far));
  }

  [[nodiscard]] EXASTEP_INLINE Node node(int row, int x, int plane) const {
    const unsigned nearest = clamped(plane, 0, last_plane_);
    return {{x_ + x, y_[row], z_ + nearest}, first_[row] + x + nearest * op_.stride[2]};
  }

  [[nodiscard]] EXASTEP_INLINE Index index(int row, int plane) const { return node(row, 0, plane).index; }

 private:
  template <class Number>
  static EXASTEP_INLINE Number clamped(Number value, Number least, Number most) {
    const Number at_most = value < most ? value : most;
    return at_most > least ? at_most : least;
  }

  const Operator<Real>& op_;
  Index x_;
  Index z_;
  int last_plane_;
  Index y_[thread_rows];
  Index first_[thread_rows];
};

/// Where a plane of an array arrives, without taking registers meanwhile. A thread reads only what it has asked for.
template <class Element>
struct Arrival {
  PacketOf<Element> rows[thread_rows][tower_threads];

  EXASTEP_INLINE void request(const Element* array, const Footprint& own, int plane) {
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) copy_ahead(&rows[row][threadIdx.x], array + own.index(row, plane));
  }

  [[nodiscard]] EXASTEP_INLINE Plane receive() const {
    Plane plane;
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) plane.rows[row] = converted<Real>(rows[row][threadIdx.x]);
    return plane;
  }
};

/// Whether a slot takes memory for each node, and so is read once and passed from sweep to sweep.
EXASTEP_INLINE constexpr bool is_streamed(Coefficient which) {
  return signature.slots[which] == SlotKind::stored || signature.slots[which] == SlotKind::material;
}

/// The stored slots before this one.
EXASTEP_INLINE constexpr int count_stored(int end = coefficient_count) {
  int count = 0;
  for (int i = 0; i < end; ++i) count += signature.slots.values[i] == SlotKind::stored ? 1 : 0;
  return count;
}

/// Brings a plane of a slot of any kind. `arrivals` has one for each stored slot.
class SlotPlanes {
 public:
  EXASTEP_INLINE void request(const Operator<Real>& op, Coefficient which, const Footprint& own, int plane,
                              Arrival<Real>* arrivals) {
    const Slot<Real>& slot = op.slots[which];
    if (signature.slots[which] == SlotKind::stored)
      arrivals[count_stored(static_cast<int>(which))].request(slot.values, own, plane);
    if (signature.slots[which] != SlotKind::material) return;
    EXASTEP_UNROLL
    for (int row = 0; row < thread_rows; ++row) {
      const unsigned char* from = slot.materials + own.index(row, plane);
      materials_[row] = columns == 4 ? __ldg(reinterpret_cast<const unsigned*>(from))
                                     : __ldg(reinterpret_cast<const unsigned short*>(from));
    }
  }

  [[nodiscard]] EXASTEP_INLINE Plane receive(const Operator<Real>& op, Coefficient which, const Footprint& own,
                                             int plane, const Arrival<Real>* arrivals) const {
    if (signature.slots[which] == SlotKind::stored) return arrivals[count_stored(static_cast<int>(which))].receive();
    Plane values;
    for_each_own([&](int row, int x, unsigned /*bit*/) {
      values(row, x) = signature.slots[which] == SlotKind::material
                           ? __ldg(op.slots[which].values + (materials_[row] >> (8 * x) & 0xFFU))
                           : slot_at(op, signature, which, own.node(row, x, plane).at, 0);
    });
    return values;
  }

 private:
  unsigned materials_[thread_rows] = {};
};

}  // namespace exastep::cuda
