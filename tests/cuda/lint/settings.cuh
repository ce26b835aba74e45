// One choice of the settings that programs.cpp generates, for clang-tidy.
#pragma once

namespace exastep::cuda {
using Stored = F16;
using Real = float;
using Word = int;
__device__ constexpr Signature signature{2,    true, false, {{SlotKind::material, SlotKind::none, SlotKind::stored}},
                                         true, true, true};
constexpr bool measure = true;
constexpr int min_blocks = 1;
constexpr Goal goal = Goal::start;
constexpr bool plain = false;
constexpr int task_form = 2;
constexpr int period = 512;
constexpr bool is_shifted = true;
constexpr int sweeps = 4;
constexpr int lane_columns = 4;
constexpr int thread_nodes = 4;
constexpr int thread_rows = 1;
constexpr bool has_robin_sides = true;
__device__ constexpr KnownTap<Real> taps[] = {{}};
using Level = class TapLevel;
}  // namespace exastep::cuda
