#pragma once

#include "backend/cpu/pass_context.hpp"
#include "backend/cpu/tap_rows.hpp"

namespace exastep::cpu {

/// Takes one tile through all sweeps of a user's stencil while it stays in the cache.
///
/// A slice is a row in 2D and a plane in 3D. Level 0 is the input, and level s the result of sweep s, which follows the
/// level before it by one radius. Each level keeps a ring of slices, with what lies beyond the boundaries beside them.
template <class Real>
class TapPipeline {
 public:
  TapPipeline(const PassContext<Real>& context, const SweepSetup& setup, TapRowKernel<Real> kernel, const Box& tile,
              std::vector<Real>& scratch)
      : context_(context),
        domain_(context.geometry.domain),
        taps_(setup.taps),
        kernel_(kernel),
        tile_(tile),
        outer_(domain_.dims - 1),
        radius_(context.signature.radius),
        ring_slices_(2 * radius_ + 1),
        free_(setup.free_nodes()),
        row_taps_(taps_.size()) {
    const Box widest = nodes_of(0);
    const Box slices = widest.with(outer_, 0, context.pass.sweeps * ring_slices_ + 1);
    ring_ = Layout::padded(slices.with(0, aligned(widest.lo[0]), widest.hi[0]), tile.lo[0]);
    ring_data_ = aligned_room(scratch, ring_.size);
  }

  void run() {
    const int sweeps = context_.pass.sweeps;
    std::vector<Box> nodes;
    for (int level = 0; level <= sweeps; ++level) nodes.push_back(nodes_of(level));
    for (Index front = nodes[0].lo[outer_]; front < tile_.hi[outer_] + sweeps * radius_; ++front) {
      for (int level = 0; level <= sweeps; ++level) {
        const Index slice = front - level * radius_;
        if (!nodes[level].spans(outer_, slice) || folded(context_.op, outer_, slice) != slice) continue;
        fill(level, nodes[level].with(outer_, slice, slice + 1));
      }
    }
  }

 private:
  [[nodiscard]] Box nodes_of(int level) const {
    return domain_.reach(tile_, (context_.pass.sweeps - level) * radius_, radius_);
  }

  [[nodiscard]] Index aligned(Index x) const { return tile_.lo[0] + round_down(x - tile_.lo[0], Layout::alignment); }

  /// The index in the rings of a level's slice, less that of the nodes within it.
  [[nodiscard]] Index start_of(int level, Index slice) const {
    const Index slot = level == context_.pass.sweeps ? 0 : slice - round_down(slice, ring_slices_);
    return (level * ring_slices_ + slot) * ring_.stride[outer_];
  }

  [[nodiscard]] Index place_of(Point at) const {
    at[outer_] = 0;
    return ring_.index(at);
  }

  void point_at_taps(int level, Index slice) {
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      const Point& offset = taps_[i].offset;
      const Index start = start_of(level - 1, folded(context_.op, outer_, slice + offset[outer_]));
      row_taps_[i] = {ring_data_ + start + place_of(offset) - place_of({}), static_cast<Real>(taps_[i].weight)};
    }
  }

  void fill(int level, const Box& nodes) {
    Real* const slice = ring_data_ + start_of(level, nodes.lo[outer_]);
    const Box swept = level == 0 ? Box{} : intersect(nodes, free_);
    if (!swept.empty()) point_at_taps(level, nodes.lo[outer_]);
    const Layout& layout = context_.geometry.layout;
    for_each_row(nodes, [&](const Point& at) {
      Real* const row = slice + place_of(at);
      const Index first = layout.index(at);
      const Index length = nodes.extent(0);
      if (swept.contains({swept.lo[0], at[1], at[2]})) {
        const Index from = aligned(swept.lo[0]);
        kernel_(row_taps_, slice, place_of(at) + from - at[0], round_up(swept.hi[0] - from, Layout::alignment));
        keep_given(row, first, length, swept.lo[0] - at[0], swept.hi[0] - at[0]);
      } else {
        context_.load(first, length, row);
      }
      if (level == context_.pass.sweeps) return context_.store(row, length, first);
      if (level > 0) context_.round(row, length);
      prefetch(level, at, nodes);
      for_each_mirrored(nodes, 0, [&](Index x, Index from) { row[x - at[0]] = row[from - at[0]]; });
    });
    if (outer_ == 1) return;
    for_each_mirrored(nodes, 1, [&](Index y, Index from) {
      if (from != y)
        std::copy_n(slice + place_of({nodes.lo[0], from, 0}), nodes.extent(0), slice + place_of({nodes.lo[0], y, 0}));
    });
  }

  /// What is not swept has its value in the input.
  void keep_given(Real* row, Index first, Index length, Index swept_from, Index swept_to) const {
    if (swept_from > 0) context_.load(first, swept_from, row);
    if (swept_to < length) context_.load(first + swept_to, length - swept_to, row + swept_to);
    const BitMask* fixed = context_.geometry.fixed;
    if (fixed == nullptr || fixed->count(first, length) == 0) return;
    for (Index x = 0; x < length; ++x) {
      if (is_fixed(context_.op, context_.signature, first + x)) context_.load(first + x, 1, row + x);
    }
  }

  /// Each level asks for its share of the next input, so that memory works while the cores do.
  void prefetch(int level, Point at, const Box& nodes) const {
    constexpr Index line = 64 / sizeof(Real);
    at[outer_] += level * radius_ + (outer_ == 1 ? 2 : 1);
    if (at[outer_] >= context_.geometry.layout.box.hi[outer_]) return;
    const Index first = context_.geometry.layout.index(at);
    for (Index x = level * line; x < nodes.extent(0); x += context_.pass.sweeps * line)
      __builtin_prefetch(context_.input_at(first + x), 0, 2);
  }

  /// Calls `visit(position, its image's position)` for those of `nodes` that lie beyond a mirror.
  template <class Visit>
  void for_each_mirrored(const Box& nodes, int axis, Visit visit) const {
    if (domain_.periodic[axis]) return;
    for (Index at = nodes.lo[axis]; at < 0; ++at) visit(at, folded(context_.op, axis, at));
    for (Index at = domain_.points[axis]; at < nodes.hi[axis]; ++at) visit(at, folded(context_.op, axis, at));
  }

  const PassContext<Real>& context_;
  const Domain& domain_;
  const Taps& taps_;
  TapRowKernel<Real> kernel_;
  Box tile_;
  int outer_;
  Index radius_;
  Index ring_slices_;
  Box free_;
  std::vector<RowTap<Real>> row_taps_;
  Layout ring_;
  Real* ring_data_ = nullptr;
};

}  // namespace exastep::cpu
