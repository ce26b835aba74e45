// The figures that the rules read, and what ncu calls them.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace exastep::profile::ncu {

/// A figure that an export lacks. Arithmetic passes it on, every comparison with it is false, and fmin and fmax ignore
/// it, so a rule that lacks its figures stays silent.
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// Times are in nanoseconds, and rates in events a nanosecond. Those that end in `_pct` go from 0 to 100.
enum class Metric : std::size_t {
  duration,
  sm_pct,
  memory_pct,
  dram_pct,
  l2_pct,
  l1_pct,
  l1_while_active_pct,
  issue_while_active_pct,
  fma_pipe_pct,
  alu_pipe_pct,
  fp64_pipe_pct,
  special_pipe_pct,
  tensor_pipe_pct,
  load_store_pipe_pct,
  clock,
  elapsed_cycles,
  active_cycles,
  instructions,
  active_lanes,
  working_lanes,
  cycles_an_instruction,
  dram_rate,
  dram_bytes,
  dram_bytes_read,
  dram_bytes_written,
  load_requests,
  load_sectors,
  load_bytes_a_sector,
  load_efficiency_pct,
  sectors_a_load,
  async_copies,
  store_requests,
  store_sectors,
  store_bytes_a_sector,
  store_efficiency_pct,
  sectors_a_store,
  global_sectors,
  excess_global_sectors,
  local_load_requests,
  local_store_requests,
  local_load_sectors,
  local_store_sectors,
  spill_requests,
  shared_wavefronts,
  shared_pct,
  shared_load_conflicts,
  shared_store_conflicts,
  asked_shared_wavefronts,
  excess_shared_wavefronts,
  shared_atomics,
  shared_atomic_wavefronts,
  mean_atomic_unit_pct,
  busiest_atomic_unit_pct,
  l2_imbalance_pct,
  blocks,
  block_threads,
  multiprocessors,
  waves,
  registers,
  blocks_by_registers,
  blocks_by_shared_memory,
  blocks_by_warps,
  blocks_by_slots,
  blocks_by_barriers,
  theoretical_occupancy_pct,
  achieved_occupancy_pct,
  f32_adds,
  f32_multiplies,
  f32_fused,
  f32_peak_fused,
  f32_of_peak_pct,
  f64_adds,
  f64_multiplies,
  f64_fused,
  f64_peak_fused,
  f64_of_peak_pct,
  f32_to_f64_ratio,
  tensor_rate,
  count
};

/// Why a warp could not issue an instruction.
enum class Stall : std::size_t {
  long_scoreboard,
  short_scoreboard,
  barrier,
  membar,
  drain,
  lg_throttle,
  mio_throttle,
  tex_throttle,
  math_pipe_throttle,
  wait,
  no_instruction,
  branch_resolving,
  sleeping,
  count
};

const char* name_of(Stall stall);

/// A place among a launch's figures. Each stall has two: in cycles an instruction, and as a percentage.
using Slot = std::size_t;
constexpr Slot slot_of(Metric metric) { return static_cast<Slot>(metric); }
constexpr Slot cycles_slot_of(Stall stall) { return slot_of(Metric::count) + 2 * static_cast<Slot>(stall); }
constexpr Slot percent_slot_of(Stall stall) { return cycles_slot_of(stall) + 1; }

/// One launch of a kernel, as ncu measured it.
struct KernelLaunch {
  KernelLaunch() { figures.fill(unknown); }

  std::string name;
  std::string grid;  ///< "(512, 512, 1)". Like the next two, empty if the export does not say.
  std::string block;
  std::string capability;
  std::array<double, cycles_slot_of(Stall::count)> figures{};

  double operator[](Metric metric) const { return figures.at(slot_of(metric)); }
};

/// For a metric's name, or its label on the details page, where the unit tells apart two that are called alike.
std::optional<Slot> find_slot(std::string_view name, std::string_view unit);

/// What `profile --kernels` asks of ncu beyond the sections LaunchStats and Occupancy.
std::vector<std::string> metrics_to_collect();

}  // namespace exastep::profile::ncu
