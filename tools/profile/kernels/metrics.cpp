#include "tools/profile/kernels/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace exastep::profile::ncu {
namespace {

// NOLINTBEGIN(readability-redundant-member-init): GCC warns of a member without {} that a list leaves out.
struct Names {
  Metric metric;
  /// Each costs replays of the kernel, so these are only what the rules need.
  std::vector<std::string> collected;
  /// Labels on the details page, new and old, and names that other people's exports may hold.
  std::vector<std::string> others{};
};
// NOLINTEND(readability-redundant-member-init)

std::string of_elapsed(std::string_view counter) { return fmt::format("{}.pct_of_peak_sustained_elapsed", counter); }
std::string of_active(std::string_view counter) { return fmt::format("{}.pct_of_peak_sustained_active", counter); }

std::vector<Names> throughput_names() {
  using enum Metric;
  const auto pipe = [](Metric metric, const char* counter) {
    return Names{metric, {of_active(counter)}, {of_elapsed(counter)}};
  };
  return {
      {duration, {"gpu__time_duration.sum"}, {"Duration", "gpu__time_duration.avg"}},
      {sm_pct, {of_elapsed("sm__throughput.avg")}, {"Compute (SM) Throughput", "Compute (SM) [%]", "SM [%]"}},
      {memory_pct, {of_elapsed("gpu__compute_memory_throughput.avg")}, {"Memory Throughput %", "Memory [%]"}},
      {dram_pct,
       {of_elapsed("gpu__dram_throughput.avg")},
       {"DRAM Throughput", "SOL DRAM", "SOL FB", of_elapsed("dram__throughput.avg")}},
      {l2_pct, {of_elapsed("lts__throughput.avg")}, {"L2 Cache Throughput", "SOL L2 Cache", "SOL L2"}},
      {l1_pct, {of_elapsed("l1tex__throughput.avg")}},
      {l1_while_active_pct,
       {},
       {of_active("l1tex__throughput.avg"), "L1/TEX Cache Throughput", "SOL L1/TEX Cache", "SOL TEX"}},
      {issue_while_active_pct, {of_active("smsp__issue_active.avg")}, {"One or More Eligible"}},
      pipe(fma_pipe_pct, "sm__pipe_fma_cycles_active.avg"),
      pipe(alu_pipe_pct, "sm__pipe_alu_cycles_active.avg"),
      pipe(fp64_pipe_pct, "sm__pipe_fp64_cycles_active.avg"),
      pipe(special_pipe_pct, "sm__inst_executed_pipe_xu.avg"),
      pipe(tensor_pipe_pct, "sm__pipe_tensor_cycles_active.avg"),
      pipe(load_store_pipe_pct, "sm__inst_executed_pipe_lsu.avg"),
      {clock,
       {"sm__cycles_elapsed.avg.per_second"},
       {"SM Frequency", "gpc__cycles_elapsed.avg.per_second", "smsp__cycles_elapsed.avg.per_second"}},
      {elapsed_cycles, {"sm__cycles_elapsed.avg"}, {"Elapsed Cycles", "gpc__cycles_elapsed.max"}},
      {active_cycles, {"sm__cycles_active.avg"}, {"SM Active Cycles"}},
      {instructions, {"smsp__inst_executed.sum"}, {"Executed Instructions", "sm__inst_executed.sum"}},
      {active_lanes, {"smsp__thread_inst_executed_per_inst_executed.ratio"}, {"Avg. Active Threads Per Warp"}},
      {working_lanes,
       {"smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
       {"Avg. Not Predicated Off Threads Per Warp"}},
      {cycles_an_instruction,
       {"smsp__average_warp_latency_per_inst_issued.ratio"},
       {"Warp Cycles Per Issued Instruction"}},
  };
}

std::vector<Names> memory_names() {
  using enum Metric;
  const std::string used = "smsp__sass_average_data_bytes_per_sector_mem_global_op_";
  return {
      {dram_rate, {}, {"dram__bytes.sum.per_second", "Memory Throughput"}},
      {dram_bytes, {}, {"dram__bytes.sum"}},
      {dram_bytes_read, {"dram__bytes_read.sum"}},
      {dram_bytes_written, {"dram__bytes_write.sum"}},
      {load_requests, {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"}},
      {load_sectors, {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"}},
      {load_bytes_a_sector, {used + "ld.ratio"}},
      {load_efficiency_pct, {}, {used + "ld.pct"}},
      {sectors_a_load, {}, {"l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio"}},
      {async_copies, {"smsp__inst_executed_op_ldgsts.sum"}},
      {store_requests, {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"}},
      {store_sectors, {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"}},
      {store_bytes_a_sector, {used + "st.ratio"}},
      {store_efficiency_pct, {}, {used + "st.pct"}},
      {sectors_a_store, {}, {"l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio"}},
      {global_sectors, {}, {"memory_l2_theoretical_sectors_global"}},
      {excess_global_sectors, {}, {"derived__memory_l2_theoretical_sectors_global_excessive"}},
      {local_load_requests, {"l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum"}},
      {local_store_requests, {"l1tex__t_requests_pipe_lsu_mem_local_op_st.sum"}},
      {local_load_sectors, {"l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"}},
      {local_store_sectors, {"l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"}},
      {spill_requests, {}, {"derived__local_spilling_requests", "Local Memory Spilling Requests"}},
      {shared_wavefronts, {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"}},
      {shared_pct, {of_elapsed("l1tex__data_pipe_lsu_wavefronts_mem_shared.sum")}},
      {shared_load_conflicts, {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"}},
      {shared_store_conflicts, {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"}},
      {asked_shared_wavefronts, {}, {"memory_l1_wavefronts_shared"}},
      {excess_shared_wavefronts, {}, {"derived__memory_l1_wavefronts_shared_excessive"}},
      {shared_atomics, {"smsp__inst_executed_op_shared_atom.sum"}},
      {shared_atomic_wavefronts, {"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"}},
      {mean_atomic_unit_pct, {of_elapsed("lts__d_atomic_input_cycles_active.avg")}},
      {busiest_atomic_unit_pct, {of_elapsed("lts__d_atomic_input_cycles_active.max")}},
  };
}

std::vector<Names> launch_names() {
  using enum Metric;
  return {
      {blocks, {}, {"launch__grid_size", "Grid Size"}},
      {block_threads, {}, {"launch__block_size", "Block Size"}},
      {multiprocessors, {}, {"launch__sm_count", "# SMs", "device__attribute_multiprocessor_count"}},
      {waves, {}, {"launch__waves_per_multiprocessor", "Waves Per SM"}},
      {registers, {}, {"launch__registers_per_thread", "Registers Per Thread"}},
      {blocks_by_registers, {}, {"launch__occupancy_limit_registers", "Block Limit Registers"}},
      {blocks_by_shared_memory, {}, {"launch__occupancy_limit_shared_mem", "Block Limit Shared Mem"}},
      {blocks_by_warps, {}, {"launch__occupancy_limit_warps", "Block Limit Warps"}},
      {blocks_by_slots, {}, {"launch__occupancy_limit_blocks", "Block Limit SM"}},
      {blocks_by_barriers, {}, {"launch__occupancy_limit_barriers", "Block Limit Barriers"}},
      {theoretical_occupancy_pct, {}, {"sm__maximum_warps_per_active_cycle_pct", "Theoretical Occupancy"}},
      {achieved_occupancy_pct, {}, {of_active("sm__warps_active.avg"), "Achieved Occupancy"}},
  };
}

std::vector<Names> arithmetic_names() {
  using enum Metric;
  const auto each_cycle = [](Metric metric, const char* operation) {
    return Names{metric,
                 {fmt::format("smsp__sass_thread_inst_executed_op_{}_pred_on.sum.per_cycle_elapsed", operation)},
                 {fmt::format("Predicated-On {} Thread Instructions Executed Per Cycle", operation)}};
  };
  const auto peak = [](Metric metric, const char* operation) {
    return Names{metric,
                 {fmt::format("sm__sass_thread_inst_executed_op_{}_pred_on.sum.peak_sustained", operation)},
                 {fmt::format("Theoretical Predicated-On {} Thread Instructions Executed", operation)}};
  };
  // Each chip has some of these, and ncu leaves out the others.
  Names tensor{tensor_rate, {}};
  for (const char* type : {"bf16_dst_fp32", "fp16", "fp16_dst_fp32", "tf32_dst_fp32", "fp64", "fp8"}) {
    tensor.collected.push_back(fmt::format("sm__ops_path_tensor_src_{}.sum.per_second", type));
  }
  return {each_cycle(f32_adds, "fadd"),  each_cycle(f32_multiplies, "fmul"), each_cycle(f32_fused, "ffma"),
          peak(f32_peak_fused, "ffma"),  each_cycle(f64_adds, "dadd"),       each_cycle(f64_multiplies, "dmul"),
          each_cycle(f64_fused, "dfma"), peak(f64_peak_fused, "dfma"),       tensor};
}

std::vector<Names> catalogue() {
  std::vector<Names> all;
  for (const auto& part : {throughput_names(), memory_names(), launch_names(), arithmetic_names()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

std::string stall_metric(Stall stall) {
  return fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio", name_of(stall));
}

std::unordered_map<std::string, Slot> slots_by_name() {
  std::unordered_map<std::string, Slot> slots;
  for (const Names& names : catalogue()) {
    for (const auto* list : {&names.collected, &names.others}) {
      for (const std::string& name : *list) slots[lower_case(name)] = slot_of(names.metric);
    }
  }
  for (std::size_t i = 0; i < static_cast<std::size_t>(Stall::count); ++i) {
    const auto stall = static_cast<Stall>(i);
    std::string label = fmt::format("stall {}", name_of(stall));
    std::ranges::replace(label, '_', ' ');
    slots[label] = slots[stall_metric(stall)] = cycles_slot_of(stall);
    slots[fmt::format("smsp__warp_issue_stalled_{}_per_warp_active.pct", name_of(stall))] = percent_slot_of(stall);
  }
  return slots;
}

}  // namespace

const char* name_of(Stall stall) {
  constexpr std::array names{"long_scoreboard",
                             "short_scoreboard",
                             "barrier",
                             "membar",
                             "drain",
                             "lg_throttle",
                             "mio_throttle",
                             "tex_throttle",
                             "math_pipe_throttle",
                             "wait",
                             "no_instruction",
                             "branch_resolving",
                             "sleeping"};
  static_assert(names.size() == static_cast<std::size_t>(Stall::count));
  return names.at(static_cast<std::size_t>(stall));
}

std::optional<Slot> find_slot(std::string_view name, std::string_view unit) {
  static const std::unordered_map<std::string, Slot> slots = slots_by_name();
  const std::string key = lower_case(name);
  auto found = unit == "%" ? slots.find(key + " %") : slots.end();
  if (found == slots.end()) found = slots.find(key);
  return found == slots.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> metrics_to_collect() {
  std::vector<std::string> all;
  for (const Names& names : catalogue()) all.insert(all.end(), names.collected.begin(), names.collected.end());
  for (std::size_t i = 0; i < static_cast<std::size_t>(Stall::count); ++i) {
    all.push_back(stall_metric(static_cast<Stall>(i)));
  }
  return all;
}

}  // namespace exastep::profile::ncu
