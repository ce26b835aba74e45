#pragma once

#include <cstddef>

#include "base/precision.hpp"
#include "grid/box.hpp"

namespace exastep::cpu {

/// Takes rows between f32 and a type of two bytes.
struct HalfRows {
  void (*widen)(const std::byte* from, float* to, Index count) = nullptr;
  void (*narrow)(const float* from, std::byte* to, Index count) = nullptr;
  void (*round)(float* row, Index count) = nullptr;
};

/// For the widest instruction set of this processor. All are null if the precision is f32 or f64.
HalfRows choose_half_rows(Precision precision);

}  // namespace exastep::cpu
