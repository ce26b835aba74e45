#pragma once

#include <span>
#include <vector>

#include "backend/sweeper.hpp"

namespace exastep::cpu {

/// What every tile of a pass shares.
template <class Real>
struct PassContext {
  const BlockGeometry& geometry;
  const Terms& terms;
  const Operator<Real>& op;
  const Pass& pass;
  const Real* in;
  Real* out;
};

/// Room for `count` values that starts on a cache line. What it holds is left over from earlier tiles.
template <class Real>
Real* aligned_room(std::vector<Real>& scratch, Index count) {
  constexpr std::size_t line = 64;
  scratch.resize(std::max(scratch.size(), count + line / sizeof(Real)));
  return scratch.data() + (line - reinterpret_cast<std::uintptr_t>(scratch.data()) % line) % line / sizeof(Real);
}

/// Does a whole pass over an owned 2D tile that has no wall or fixed node within the pass's reach, and adds each
/// sweep's squared residuals to the last argument.
template <class Real>
using PlainTileKernel = void (*)(const PassContext<Real>&, const Box& tile, std::vector<Real>& scratch,
                                 std::span<double>);

/// Null if the equations have a coefficient field or three dimensions, or if this processor lacks vectors with FMA.
PlainTileKernel<float> choose_plain_tile_kernel(const Terms& terms, float);
PlainTileKernel<double> choose_plain_tile_kernel(const Terms& terms, double);

}  // namespace exastep::cpu
