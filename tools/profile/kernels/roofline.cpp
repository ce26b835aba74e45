#include <algorithm>
#include <cmath>

#include "tools/profile/kernels/diagnosis.hpp"
#include "tools/profile/kernels/numbers.hpp"

namespace exastep::profile::ncu {
namespace {

/// Of one multiprocessor, from the table of instruction throughput in CUDA's programming guide.
double f32_lanes(std::string_view capability) {
  const double version = read_number(capability, '.').value_or(unknown);
  if (version >= 7 && version <= 8) return 64;
  return version > 8 && version < 13 ? 128 : unknown;
}

}  // namespace

double Roofline::roof_gflop_s() const { return std::min(peak_gflop_s, flop_per_byte() * peak_dram_gb_s); }

std::optional<Roofline> place_on_roofline(const Counters& launch, std::string_view capability) {
  using enum Metric;
  const double rate = known_or(launch[dram_rate], launch.dram_bytes() / launch[duration]);
  const double peak_rate = rate / launch.busy().dram;
  const double ghz = known_or(launch[clock], launch[elapsed_cycles] / launch[duration]);
  const auto place = [&](const char* name, Metric adds, Metric multiplies, Metric fused, double lanes, Metric quoted) {
    const double counted = (launch[adds] + launch[multiplies] + 2 * launch[fused]) * ghz;
    const double peak = 2 * lanes * ghz;
    return Roofline{name, known_or(counted, launch.share(quoted) * peak), peak, rate, peak_rate, std::isnan(counted)};
  };
  const double singles = known_or(launch[f32_peak_fused], launch[multiprocessors] * f32_lanes(capability));
  const double doubles = known_or(launch[f64_peak_fused], singles / launch[f32_to_f64_ratio]);
  const double tensor_share = launch.share(tensor_pipe_pct) * launch.occupied();
  const std::array places{
      place("f32", f32_adds, f32_multiplies, f32_fused, singles, f32_of_peak_pct),
      place("f64", f64_adds, f64_multiplies, f64_fused, doubles, f64_of_peak_pct),
      Roofline{"tensor", launch[tensor_rate], launch[tensor_rate] / tensor_share, rate, peak_rate, false}};
  const auto use = [](const Roofline& each) { return known_or(each.gflop_s / each.peak_gflop_s, 0); };
  const Roofline& best = *std::ranges::max_element(places, {}, use);
  // What a kernel does beside uncounted work on the tensor cores says nothing about it.
  const bool misleads = !(launch[tensor_rate] > 0) && tensor_share > std::max(use(best), 0.01);
  if (use(best) == 0 || misleads || !(rate > 0) || !std::isfinite(peak_rate + best.flop_per_byte()))
    return std::nullopt;
  return best;
}

}  // namespace exastep::profile::ncu
