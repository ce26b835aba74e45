#pragma once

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
  const std::size_t skipped = (line - reinterpret_cast<std::uintptr_t>(scratch.data()) % line) % line / sizeof(Real);
  return scratch.data() + skipped;
}

}  // namespace exastep::cpu
