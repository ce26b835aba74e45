#pragma once

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "grid/box.hpp"

namespace exastep {

constexpr int max_radius = 4;

/// One term of a user's stencil: a node's new value is the sum of weight * u(node + offset).
struct Tap {
  Point offset{};
  double weight = 0;
};

/// In storage order of their offsets, which is the order of the sum.
using Taps = std::vector<Tap>;

inline int radius_of(const Taps& taps) {
  Index radius = 1;
  for (const Tap& tap : taps) {
    for (const Index step : tap.offset) radius = std::max(radius, std::abs(step));
  }
  return static_cast<int>(radius);
}

/// Whether all lie on the axes.
inline bool is_star(const Taps& taps) {
  return std::ranges::all_of(taps, [](const Tap& tap) { return std::ranges::count(tap.offset, 0) >= 2; });
}

}  // namespace exastep
