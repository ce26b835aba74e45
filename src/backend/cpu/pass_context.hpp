#pragma once

#include <vector>

#include "backend/cpu/half_rows.hpp"
#include "backend/sweeper.hpp"

namespace exastep::cpu {

/// What every tile of a pass shares.
template <class Real>
struct PassContext {
  const BlockGeometry& geometry;
  const Signature& signature;
  const Operator<Real>& op;
  const Pass& pass;
  const Real* in;  ///< As does `out`, it really points to values of two bytes if the field is half.
  Real* out;
  HalfRows halves;
  const LineTable* lines;
  std::span<const Operator<Real>> by_sweep;  ///< Of the round. It is empty if no data changes.

  /// Sweeps count from 0.
  [[nodiscard]] const Operator<Real>& operator_of(int sweep) const {
    return by_sweep.empty() ? op : by_sweep[pass.first + sweep];
  }

  [[nodiscard]] bool is_half() const { return halves.round != nullptr; }

  [[nodiscard]] const std::byte* input_at(Index index) const {
    return reinterpret_cast<const std::byte*>(in) + index * (is_half() ? 2 : Index{sizeof(Real)});
  }

  void load(Index index, Index count, Real* to) const {
    if constexpr (sizeof(Real) == 4) {
      if (is_half()) return halves.widen(input_at(index), to, count);
    }
    std::copy_n(in + index, count, to);
  }

  void store(const Real* from, Index count, Index index) const {
    if constexpr (sizeof(Real) == 4) {
      if (is_half()) return halves.narrow(from, reinterpret_cast<std::byte*>(out) + 2 * index, count);
    }
    std::copy_n(from, count, out + index);
  }

  /// To what `store` would keep.
  void round(Real* row, Index count) const {
    if constexpr (sizeof(Real) == 4) {
      if (is_half()) halves.round(row, count);
    }
  }
};

/// Room for `count` values that starts on a cache line. What it holds is left over from earlier tiles.
template <class Real>
Real* aligned_room(std::vector<Real>& scratch, Index count) {
  constexpr std::size_t line = 64;
  scratch.resize(std::max(scratch.size(), count + line / sizeof(Real)));
  const std::size_t skipped = (line - reinterpret_cast<std::uintptr_t>(scratch.data()) % line) % line / sizeof(Real);
  return scratch.data() + skipped;
}

}  // namespace exastep::cpu
