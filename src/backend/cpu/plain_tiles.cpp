// The fastest CPU path. Loading a row's left and right neighbours from unaligned addresses takes half the time of a
// plain sweep, so a tile is transposed on its way into the cache: each lane gets a strip of columns, and the neighbours
// of a vector are the vectors beside it. Sweeps then follow one another through a ring of rows, as in pipeline.hpp.
#include "backend/cpu/plain_tiles.hpp"

#include <cstring>

#include "backend/cpu/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/plain_tiles.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "backend/cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace exastep::cpu::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR

template <class Real, bool Averaging>
class PlainTile {
 public:
  HWY_FLATTEN static void sweep(const PassContext<Real>& context, const Box& tile, std::vector<Real>& scratch,
                                std::span<double> squares) {
    PlainTile(context, tile, scratch).run(squares);
  }

 private:
  using D = Vector<Real>::Tag;
  using V = hn::Vec<D>;
  static constexpr D d{};
  static constexpr Index lanes = hn::MaxLanes(D());
  static constexpr Index packet = 16 / sizeof(Real);

  /// Rows swept together. Their values at three columns fill 12 of AVX2's 16 registers.
  static constexpr int step_rows = 4;
  using Window = std::array<Real*, step_rows + 2>;
  using Column = std::array<V, step_rows>;

  PlainTile(const PassContext<Real>& context, const Box& tile, std::vector<Real>& scratch)
      : context_(context),
        tile_(tile),
        sweeps_(context.pass.sweeps),
        strip_(round_up(divide_up(tile.extent(0) + 2 * sweeps_, lanes), packet)),
        pitch_((strip_ + 2) * lanes),
        slots_(step_rows + 2 * sweeps_),
        ring_(aligned_room(scratch, (slots_ + 1) * pitch_)) {}

  void run(std::span<double> squares) {
    const Index end = tile_.hi[1] + sweeps_;
    for (Index newest = tile_.lo[1] - sweeps_; newest < end; newest += step_rows) {
      for (Index y = newest; y < std::min(newest + step_rows, end); ++y) load_row(y);
      for (Index sweep = 1; sweep <= sweeps_; ++sweep) {
        const Index first = newest - sweep;
        prefetch(std::min(newest + step_rows, end - step_rows), sweep);
        if (first + step_rows <= tile_.lo[1] - (sweeps_ - sweep)) continue;
        const Window window = window_at(first - 1, sweep - 1);
        if (context_.pass.measured[sweep - 1]) {
          squares[sweep - 1] += sweep_measured(window, first);
        } else {
          Column left = start_rows(window);
          sweep_columns<false>(window, 0, strip_, left);
        }
      }
      const Index done = newest - sweeps_;
      for (Index y = std::max(done, tile_.lo[1]); y < std::min(done + step_rows, tile_.hi[1]); ++y) store_row(y);
    }
  }

  /// The rows from `y` on, as `sweeps` sweeps leave them. A sweep writes each row over the one above it.
  [[nodiscard]] Window window_at(Index y, Index sweeps) const {
    Window rows{};
    Index slot = y - sweeps - round_down(y - sweeps, slots_);
    for (Real*& row : rows) {
      row = ring_ + slot * pitch_;
      slot = slot + 1 == slots_ ? 0 : slot + 1;
    }
    return rows;
  }

  /// A strip's outer neighbours are the ends of the strips in the lanes beside it. Returns those on the left.
  [[nodiscard]] HWY_INLINE Column start_rows(const Window& window) const {
    Column left;
    for (int row = 0; row < step_rows; ++row) {
      left[row] = hn::LoadU(d, window[row + 1] + (strip_ - 1) * lanes - 1);
      hn::Store(hn::LoadU(d, window[row + 1] + 1), d, window[row + 1] + strip_ * lanes);
    }
    return left;
  }

  /// Returns each lane's sum of squared residuals in each row.
  template <bool Measure>
  HWY_INLINE Column sweep_columns(const Window window, Index from, Index to, Column& left) const {
    const Operator<Real>& op = context_.op;
    using Nodes = Vector<Real>;
    static constexpr Signature signature{.averaging = Averaging};
    const NodeEquation<Nodes> equation = uniform_equation(op, signature, constants_of<Nodes>(op));
    const V norm_scale = hn::Set(d, op.norm_scale);
    Column squares;
    squares.fill(hn::Zero(d));
    for (Index x = from * lanes; x < to * lanes; x += lanes) {
      V above = hn::Load(d, window[0] + x);
      V centre = hn::Load(d, window[1] + x);
#pragma GCC unroll 4
      for (int row = 0; row < step_rows; ++row) {
        const V right = hn::Load(d, window[row + 1] + x + lanes);
        const V below = hn::Load(d, window[row + 2] + x);
        const std::array around{left[row], right, above, below};
        const auto [value, residual] =
            update(signature, equation, Nodes(centre), [&](int side) { return Nodes(around[side]); });
        hn::Store(value.raw, d, window[row] + x);
        if constexpr (Measure) {
          const V scaled = hn::Mul(residual.raw, norm_scale);
          squares[row] = hn::MulAdd(scaled, scaled, squares[row]);
        }
        left[row] = above = centre;
        centre = below;
      }
    }
    return squares;
  }

  /// The lanes that hold the tile's own columns change at two places along a strip, so it is swept in three parts.
  [[nodiscard]] double sweep_measured(const Window& window, Index first_row) const {
    const Index first = sweeps_;
    const Index last = first + tile_.extent(0);
    const std::array<Index, 4> cuts{0, std::min(first % strip_, last % strip_), std::max(first % strip_, last % strip_),
                                    strip_};
    Column left = start_rows(window);
    V total = hn::Zero(d);
    for (int part = 0; part < 3; ++part) {
      const Column squares = sweep_columns<true>(window, cuts[part], cuts[part + 1], left);
      const V columns = hn::MulAdd(hn::Iota(d, 0), splat(strip_), splat(cuts[part]));
      const auto own = hn::And(hn::Ge(columns, splat(first)), hn::Lt(columns, splat(last)));
      for (int row = 0; row < step_rows; ++row) {
        if (tile_.spans(1, first_row + row)) total = hn::Add(total, hn::IfThenElseZero(own, squares[row]));
      }
    }
    return hn::GetLane(hn::SumOfLanes(d, total));
  }

  static HWY_INLINE V splat(Index value) { return hn::Set(d, static_cast<Real>(value)); }

  /// Transposes the square of values that each 16-byte block of `packet` vectors makes. It is its own inverse.
  void transpose_blocks(Real* row) const {
    for (Real* at = row; at < row + strip_ * lanes; at += packet * lanes) {
      std::array<V, packet> vectors;
      for (Index i = 0; i < packet; ++i) vectors[i] = hn::Load(d, at + i * lanes);
      for (Index round = 1; round < packet; round *= 2) {
        const std::array<V, packet> before = vectors;
        for (Index i = 0; i < packet / 2; ++i) {
          vectors[2 * i] = hn::InterleaveLower(d, before[i], before[i + packet / 2]);
          vectors[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + packet / 2]);
        }
      }
      for (Index i = 0; i < packet; ++i) hn::Store(vectors[i], d, at + i * lanes);
    }
  }

  /// Calls `move(position in a plain row, position in a row of the ring before transpose_blocks)` for every packet.
  template <class Move>
  HWY_INLINE void for_each_packet(Move move) const {
    const Index strip = strip_;
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index first = lane % packet * lanes + lane / packet * packet;
      for (Index x = 0; x < strip; x += packet) move(lane * strip + x, first + x * lanes);
    }
  }

  [[nodiscard]] const Real* input_row(Index y) const {
    return context_.in + context_.geometry.layout.index({tile_.lo[0] - sweeps_, y, 0});
  }

  void load_row(Index y) const {
    const Real* plain = input_row(y);
    Real* row = window_at(y, 0)[0];
    for_each_packet([=](Index in_plain, Index in_ring) { std::memcpy(row + in_ring, plain + in_plain, 16); });
    transpose_blocks(row);
  }

  void store_row(Index y) const {
    Real* row = window_at(y, sweeps_)[0];
    Real* plain = ring_ + slots_ * pitch_;
    transpose_blocks(row);
    for_each_packet([=](Index in_plain, Index in_ring) { std::memcpy(plain + in_plain, row + in_ring, 16); });
    std::copy_n(plain + sweeps_, tile_.extent(0), context_.out + context_.geometry.layout.index({tile_.lo[0], y, 0}));
  }

  /// Asks for this sweep's share of the rows that the next step reads, and of those that this one writes.
  HWY_INLINE void prefetch(Index next_row, Index sweep) const {
    constexpr Index line = 64 / sizeof(Real);
    const Index share = round_up(divide_up(strip_ * lanes, sweeps_), line);
    for (int row = 0; row < step_rows; ++row) {
      const Real* read = input_row(next_row + row);
      const Real* written = context_.out +
                            (input_row(std::max(tile_.lo[1], next_row + row - step_rows - sweeps_)) - context_.in) +
                            sweeps_;
      for (Index x = (sweep - 1) * share; x < std::min(sweep * share, strip_ * lanes); x += line) {
        __builtin_prefetch(read + x, 0, 2);
        __builtin_prefetch(written + x, 0, 2);
      }
    }
  }

  const PassContext<Real>& context_;
  Box tile_;
  Index sweeps_;
  Index strip_;  ///< Columns in a lane.
  Index pitch_;
  Index slots_;
  Real* ring_;  ///< One more row follows it, to untranspose into.
};

template <class Real>
PlainTileKernel<Real> choose_plain(const Signature& signature) {
  if (!has_plain_tiles(signature)) return nullptr;
  return signature.averaging ? PlainTile<Real, true>::sweep : PlainTile<Real, false>::sweep;
}

#else

template <class Real>
PlainTileKernel<Real> choose_plain(const Signature& /*signature*/) {
  return nullptr;
}

#endif

PlainTileKernel<float> choose_plain_f32(const Signature& signature) { return choose_plain<float>(signature); }
PlainTileKernel<double> choose_plain_f64(const Signature& signature) { return choose_plain<double>(signature); }

}  // namespace
}  // namespace exastep::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace exastep::cpu {

HWY_EXPORT(choose_plain_f32);
HWY_EXPORT(choose_plain_f64);

PlainTileKernel<float> choose_plain_tile_kernel(const Signature& signature, float /*precision*/) {
  return HWY_DYNAMIC_DISPATCH(choose_plain_f32)(signature);
}

PlainTileKernel<double> choose_plain_tile_kernel(const Signature& signature, double /*precision*/) {
  return HWY_DYNAMIC_DISPATCH(choose_plain_f64)(signature);
}

}  // namespace exastep::cpu
#endif
