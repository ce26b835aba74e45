#pragma once

#include <ranges>
#include <span>
#include <vector>

#include "backend/cpu/pass_context.hpp"
#include "backend/cpu/row_kernels.hpp"
#include "equation/grid_formula.hpp"

namespace exastep::cpu {

/// Takes one tile through all sweeps of a pass while it stays in the cache.
///
/// A slice is a row in 2D and a plane in 3D. Each sweep follows one slice behind the sweep before it, in a ring of
/// slices. It writes over the earlier sweep's slice that it reads last, so the ring holds only two slices a sweep.
/// Where the conductivity varies, further rings keep the faces' weights, whose divisions all sweeps then share. So
/// they do for a coefficient that is not stored for each node. An expression is worked out for each row and sweep.
/// A half field is first widened into the ring, as if by a sweep before the first.
template <class Real, int Dims>
class Pipeline {
 public:
  /// Slices that a sweep does in a row before the next sweep takes them over.
  static constexpr Index step_slices = Dims == 2 ? 4 : 1;

  Pipeline(const PassContext<Real>& context, const RowKernels<Real>& kernels, const Box& tile,
           std::vector<Real>& scratch)
      : context_(context),
        kernels_(kernels),
        tile_(tile),
        counted_(intersect(tile, context.geometry.owned)),
        ring_slices_(step_slices + Index{2} * context.pass.sweeps),
        face_slices_(step_slices + context.pass.sweeps) {
    int rings = has_faces_ ? Dims : 0;
    for (const Coefficient which : node_coefficient_list) {
      if (is_expanded(which)) ring_of_[which] = rings++;
    }
    has_rings_ = rings > 0;
    resistance_slice_ = ring_slices_ + rings * face_slices_;
    const Box widest = faces_of(nodes_of(1));
    const Index x = context.geometry.owned.lo[0];
    const Box slices = widest.with(1, widest.lo[1], widest.hi[1] + 1).with(outer, 0, resistance_slice_ + 2);
    ring_ = Layout::padded(slices.with(0, widest.lo[0], widest.hi[0] + 1), x);
    // After the rings comes a row of zeros, the neighbour beyond a boundary, and one for an expression.
    ring_data_ = aligned_room(scratch, ring_.size + 2 * ring_.stride[1]);
    if (has_expression_) expression_room_.resize(widest.extent(0));
    first_face_ = widest.lo;
    std::fill_n(ring_data_ + ring_.size, ring_.stride[1], Real{0});
  }

  /// Adds each sweep's squared residuals to `squares`.
  void run(std::span<double> squares) {
    const int sweeps = context_.pass.sweeps;
    std::vector<Box> nodes;
    for (int sweep = 1; sweep <= sweeps; ++sweep) nodes.push_back(nodes_of(sweep));
    for (Index front = nodes[0].lo[outer]; front < tile_.hi[outer] + sweeps - 1; front += step_slices) {
      if (context_.is_half())
        widen(nodes[0], front == nodes[0].lo[outer] ? front - 1 : front + 1, front + step_slices + 1);
      if (has_rings_)
        fill_rings(faces_of(nodes[0]), front == nodes[0].lo[outer] ? front - 1 : front, front + step_slices);
      for (int sweep = 1; sweep <= sweeps; ++sweep) {
        const Box& box = nodes[sweep - 1];
        const Index first = front - (sweep - 1);
        const Index from = std::max(first, box.lo[outer]);
        const Index to = std::min(first + step_slices, box.hi[outer]);
        if (from < to) squares[sweep - 1] += sweep_slices(sweep, box, from, to);
        if (sweeps > 1) prefetch(nodes[0], front + step_slices + 1, sweep);
      }
    }
  }

 private:
  static constexpr int outer = Dims - 1;
  static constexpr auto node_coefficient_list =
      std::views::iota(1, coefficient_count) | std::views::transform([](int i) { return static_cast<Coefficient>(i); });

  /// The nodes that a sweep must update for the tile to come out right, widened to whole vectors.
  [[nodiscard]] Box nodes_of(int sweep) const {
    const Box box = context_.geometry.domain.reach(tile_, context_.pass.sweeps - sweep);
    const Index x = context_.geometry.owned.lo[0];
    const Index lanes = kernels_.lanes;
    return box.with(0, x + round_down(box.lo[0] - x, lanes), x + round_up(box.hi[0] - x, lanes));
  }

  /// The nodes whose high faces are the faces of these nodes.
  [[nodiscard]] Box faces_of(const Box& nodes) const {
    return {{nodes.lo[0] - kernels_.lanes, nodes.lo[1] - 1, Dims == 3 ? nodes.lo[2] - 1 : 0}, nodes.hi};
  }

  [[nodiscard]] const Real* zeros() const { return ring_data_ + ring_.size; }

  /// A row of one of the further rings. The first have the weights of the high faces, by axis.
  [[nodiscard]] Real* ring_row(Point at, int ring) const {
    at[outer] += ring_slices_ + ring * face_slices_ - round_down(at[outer], face_slices_);
    return ring_data_ + ring_.index(at);
  }

  /// The row whose weights a row's faces have. Within a layer of the conductivity, all share those of the first.
  [[nodiscard]] Point weighed_at(Point at) const {
    for (int axis = 1; axis < Dims; ++axis) {
      if (is_within_layer(axis)) at[axis] = first_face_[axis];
    }
    return at;
  }

  [[nodiscard]] bool is_within_layer(int axis) const {
    return context_.signature.slots[Coefficient::conductivity] == SlotKind::per_axis &&
           context_.op.slots[Coefficient::conductivity].axis != axis;
  }

  /// Where a row's resistances are kept, if they are a material's. Two slices have room.
  [[nodiscard]] Real* resistance_row(Point at) const {
    at[outer] = resistance_slice_ + (at[outer] & 1);
    return ring_data_ + ring_.index(at);
  }

  /// Whether a slot that varies has no array along x.
  [[nodiscard]] bool is_expanded(Coefficient which) const {
    const SlotKind kind = context_.signature.slots[which];
    return kind == SlotKind::material || (kind == SlotKind::per_axis && context_.op.slots[which].axis != 0);
  }

  /// What a slot holds along a row: in `room` if it is expanded, and otherwise in its own array.
  const Real* slot_row(Coefficient which, const Point& at, Index length, Real* room) const {
    const Slot<Real>& slot = context_.op.slots[which];
    const SlotKind kind = context_.signature.slots[which];
    const Index index = index_in(context_.op, at.data());
    if (!is_expanded(which)) return slot.values + (kind == SlotKind::stored ? index : at[0]);
    if (kind == SlotKind::per_axis) {
      std::fill_n(room, length, slot.values[at[slot.axis]]);
    } else {
      kernels_.look_up(slot, index, length, room);
    }
    return room;
  }

  void fill_rings(const Box& faces, Index from, Index to) const {
    constexpr Coefficient conductivity = Coefficient::conductivity;
    const Index length = faces.extent(0);
    const bool has_materials = context_.signature.slots[conductivity] == SlotKind::material;
    // Each material is looked up once, though three faces need it.
    const auto look_up = [&](Index slice) {
      for_each_row(faces.with(1, faces.lo[1], faces.hi[1] + 1).with(outer, slice, slice + 1),
                   [&](const Point& at) { slot_row(conductivity, at, length + 1, resistance_row(at)); });
    };
    const auto resistances = [&](const Point& at) {
      return has_materials ? resistance_row(at) : slot_row(conductivity, at, length + 1, resistance_row(at));
    };
    for (Index slice = from; slice < std::min(to, faces.hi[outer]); ++slice) {
      if (has_materials && slice == faces.lo[outer]) look_up(slice);
      if (has_materials) look_up(slice + 1);
      for_each_row(faces.with(outer, slice, slice + 1), [&](const Point& at) {
        for (const Coefficient which : node_coefficient_list) {
          if (is_expanded(which)) slot_row(which, at, length, ring_row(at, ring_of_[which]));
        }
        if (!has_faces_ || weighed_at(at) != at) return;
        const Real* own = resistances(at);
        for (int axis = 0; axis < Dims; ++axis) {
          Point next = at;
          ++next[axis];
          kernels_.weigh_faces(own, axis == 0 ? own + 1 : resistances(next), context_.op.weight[axis], length,
                               ring_row(at, axis));
        }
      });
    }
  }

  void widen(const Box& first_sweep, Index from, Index to) const {
    const Box read = grown(first_sweep, 1, Dims);
    for_each_row(intersect(read, read.with(outer, from, to)), [&](const Point& at) {
      Point slot = at;
      slot[outer] -= round_down(at[outer], ring_slices_);
      context_.load(context_.geometry.layout.index(at), read.extent(0), ring_data_ + ring_.index(slot));
    });
  }

  /// Asks for this sweep's share of the slices that the next step reads, so that memory works while the cores do.
  void prefetch(const Box& widest, Index first_slice, int sweep) const {
    constexpr Index line = 64 / sizeof(Real);
    const Box next = intersect(widest, widest.with(outer, first_slice, first_slice + step_slices));
    const Box part = share(next, Dims == 2 ? 0 : 1, sweep - 1, context_.pass.sweeps);
    for_each_row(part, [&](const Point& at) {
      const Index first = context_.geometry.layout.index(at);
      const auto ask_for = [&](const Real* array) {
        for (Index x = 0; x < part.extent(0); x += line) __builtin_prefetch(array + first + x, 0, 2);
      };
      if (!context_.is_half()) ask_for(context_.in);
      for (const Coefficient which : {Coefficient::conductivity, Coefficient::source}) {
        if (context_.signature.slots[which] == SlotKind::stored) ask_for(context_.op.slots[which].values);
      }
    });
  }

  double sweep_slices(int sweep, const Box& box, Index from, Index to) {
    const Layout& layout = context_.geometry.layout;
    const Operator<Real>& op = context_.operator_of(sweep - 1);
    const Index weight_pitch = is_within_layer(1) ? 0 : ring_.stride[1];
    Row<Real> row;
    row.length = box.extent(0);
    Point corner = box.lo;
    corner[outer] = 0;
    Real* const ring = ring_data_ + ring_.index(corner);
    const auto next_slot = [&](Index slot) { return slot + 1 == ring_slices_ ? 0 : slot + 1; };

    double squares = 0;
    Index slot = from - sweep - round_down(from - sweep, ring_slices_);
    for (Index slice = from; slice < to; ++slice, slot = next_slot(slot)) {
      row.at = box.lo;
      row.at[outer] = slice;
      Real* const out = ring + slot * ring_.stride[outer];
      std::array<const Real*, 3> in{out, ring + next_slot(slot) * ring_.stride[outer],
                                    ring + next_slot(next_slot(slot)) * ring_.stride[outer]};
      Index in_pitch = ring_.stride[1];
      if (sweep == 1 && !context_.is_half()) {
        corner[outer] = slice;
        const Real* centre = context_.in + layout.index(corner);
        in = {centre - layout.stride[outer], centre, centre + layout.stride[outer]};
        in_pitch = layout.stride[1];
      }
      if (has_faces_) point_at_faces(row);
      for (Index y = 0; y < (Dims == 2 ? 1 : box.extent(1)); ++y) {
        row.centre = in[1] + y * in_pitch;
        row.out = out + y * ring_.stride[1];
        if constexpr (Dims == 2) {
          row.beside = {in[0], in[2]};
        } else {
          row.at[1] = box.lo[1] + y;
          row.beside = {row.centre - in_pitch, row.centre + in_pitch, in[0] + y * in_pitch, in[2] + y * in_pitch};
        }
        if (has_coefficients_) point_at_coefficients(row);
        if (has_expression_) evaluate_source(op, row);
        squares += sweep_row(op, row, context_.pass.measured[sweep - 1]);
        if (context_.signature.changing_values) give_values(op, row);
        if (Dims == 3 && has_faces_) {
          for (const Real*& weights : row.weights) weights += weight_pitch;
        }
        if (sweep == context_.pass.sweeps) {
          const Index skipped = tile_.lo[0] - row.at[0];
          context_.store(row.out + skipped, tile_.extent(0), layout.index(row.at) + skipped);
        } else {
          context_.round(row.out, row.length);
        }
      }
    }
    return squares;
  }

  void point_at_coefficients(Row<Real>& row) const {
    for (const Coefficient which : node_coefficient_list) {
      if (!has_array(which)) continue;
      row.coefficients[which] =
          is_expanded(which) ? ring_row(row.at, ring_of_[which]) : slot_row(which, row.at, 0, nullptr);
    }
  }

  void evaluate_source(const Operator<Real>& op, Row<Real>& row) {
    const auto [values, times] = context_.lines->row(op.sheet, row.at, std::span(expression_room_).first(row.length));
    Real* const source = ring_data_ + ring_.size + ring_.stride[1];
    if (times != 0) kernels_.scale(values, times, op.sheet.factor, row.length, source);
    row.coefficients[Coefficient::source] = times != 0 ? source : zeros();
  }

  static void give_values(const Operator<Real>& op, const Row<Real>& row) {
    const Index first = index_in(op, row.at.data());
    op.sheet.for_each_changing(first, first + row.length,
                               [&](Index index) { row.out[index - first] = op.sheet.value_of(index); });
  }

  [[nodiscard]] bool has_array(Coefficient which) const {
    return context_.signature.varies(which) && context_.signature.slots[which] != SlotKind::expression;
  }

  void point_at_faces(Row<Real>& row) const {
    for (int side = 0; side < 2 * Dims; ++side) {
      Point at = row.at;
      at[side / 2] -= 1 - side % 2;
      row.weights[side] = ring_row(weighed_at(at), side / 2);
    }
  }

  double sweep_row(const Operator<Real>& op, Row<Real>& row, bool measured) const {
    bool on_boundary = false;
    for (int side = 2; side < 2 * Dims; ++side) {
      if (op.boundaries[side].position != row.at[side / 2]) continue;
      if (op.boundaries[side].dirichlet) {
        std::copy_n(row.centre, row.length, row.out);
        return 0;
      }
      on_boundary = true;
      row.beside[side - 2] = zeros();
    }

    const bool counted = measured && counted_.spans(1, row.at[1]) && counted_.spans(2, row.at[2]);
    row.counted_from = counted ? counted_.lo[0] - row.at[0] : 0;
    row.counted_to = counted ? counted_.hi[0] - row.at[0] : 0;

    // The nodes on the boundaries in x come first, while their neighbours are not yet written over.
    double squares = 0;
    const Index low = op.boundaries[0].position - row.at[0];
    const Index high = op.boundaries[1].position - row.at[0];
    const bool has_low = 0 <= low && low < row.length;
    const bool has_high = 0 <= high && high < row.length && high != low;
    const Real low_value = has_low ? boundary_node(op, row, low, 0, squares) : 0;
    const Real high_value = has_high ? boundary_node(op, row, high, 1, squares) : 0;
    if (has_low) row.counted_from = std::max(row.counted_from, low + 1);
    if (has_high) row.counted_to = std::min(row.counted_to, high);

    const BitMask* fixed = context_.geometry.fixed;
    const bool plain = !counted && (fixed == nullptr || fixed->count(index_in(op, row.at.data()), row.length) == 0);
    const auto plain_kernel = row.coefficients[Coefficient::source] == zeros() ? kernels_.sourceless : kernels_.plain;
    const auto inner_kernel = plain ? plain_kernel : kernels_.inner;
    squares += (on_boundary ? kernels_.boundary : inner_kernel)(op, context_.signature, row);
    if (has_low) row.out[low] = low_value;
    if (has_high) row.out[high] = high_value;
    return squares;
  }

  Real boundary_node(const Operator<Real>& op, const Row<Real>& row, Index x, int side, double& squares) const {
    if (op.boundaries[side].dirichlet) return row.centre[x];
    const Update<Real> result = kernels_.boundary_node(op, context_.signature, row, x);
    const double scaled = result.residual * op.norm_scale;
    if (row.counted_from <= x && x < row.counted_to) squares += scaled * scaled;
    return result.value;
  }

  const PassContext<Real>& context_;
  const RowKernels<Real>& kernels_;
  Box tile_;
  Box counted_;
  Index ring_slices_;
  Index face_slices_;
  bool has_faces_ = context_.signature.varies(Coefficient::conductivity);
  bool has_coefficients_ =
      std::ranges::any_of(node_coefficient_list, [&](Coefficient which) { return has_array(which); });
  bool has_expression_ = context_.signature.slots[Coefficient::source] == SlotKind::expression;
  bool has_rings_ = false;
  ByCoefficient<int> ring_of_;
  Index resistance_slice_ = 0;
  Point first_face_{};
  std::vector<double> expression_room_;
  Layout ring_;
  Real* ring_data_ = nullptr;
};

}  // namespace exastep::cpu
