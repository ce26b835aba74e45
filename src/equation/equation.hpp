#pragma once

#include <array>

#include "equation/operator.hpp"
#include "grid/domain.hpp"
#include "grid/taps.hpp"

namespace exastep {

enum class WallKind { insulated, held, fed };

/// What the discrete equations of all blocks share. Operator describes the members.
struct Equations {
  Terms terms;
  std::array<WallKind, max_sides> walls{};  ///< A fed wall has inflow and leak arrays.
  double inner_factor = 2;                  ///< Of every wall.
  std::array<double, 3> weight{};
  double source = 0;
  double scale = 1;
  double norm_scale = 1;
  Taps taps;
};

}  // namespace exastep
