#include <cmath>

#include "tools/profile/kernels/export.hpp"
#include "tools/profile/kernels/numbers.hpp"
#include "tools/profile/strings.hpp"

namespace exastep::profile::ncu {
namespace {

/// The number that ends where `words` first begin.
double number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  if (end == std::string_view::npos || end == 0) return unknown;
  const std::size_t start = text.find_last_not_of("0123456789.", end - 1) + 1;
  return read_number(text.substr(start, end - start), '.').value_or(unknown);
}

std::optional<Stall> stall_in(std::string_view description) {
  constexpr std::array<std::pair<const char*, Stall>, 15> phrases{{
      {"dependency on a L1TEX", Stall::long_scoreboard},
      {"dependency on a MIO", Stall::short_scoreboard},
      {"dependency on an MIO", Stall::short_scoreboard},
      {"CTA barrier", Stall::barrier},
      {"memory barrier", Stall::membar},
      {"after EXIT", Stall::drain},
      {"queue for local and global", Stall::lg_throttle},
      {"local/global instruction queue", Stall::lg_throttle},
      {"queue for texture", Stall::tex_throttle},
      {"instruction queue to be not full", Stall::mio_throttle},
      {"execution pipe", Stall::math_pipe_throttle},
      {"fixed latency", Stall::wait},
      {"fetch an instruction", Stall::no_instruction},
      {"branch target", Stall::branch_resolving},
      {"sleep state", Stall::sleeping},
  }};
  const std::size_t start = description.find("being stalled");
  if (start == std::string_view::npos) return std::nullopt;
  // Later sentences give advice, which names other stalls too.
  const std::string_view sentence = description.substr(start, description.find(". ", start) - start);
  for (const auto& [phrase, stall] : phrases) {
    if (contains(sentence, phrase)) return stall;
  }
  return std::nullopt;
}

}  // namespace

void take_figures(std::string_view description, KernelLaunch& launch) {
  const auto take = [&](Slot slot, std::string_view words) {
    double& figure = launch.figures.at(slot);
    if (std::isnan(figure)) figure = number_before(description, words);
  };
  using enum Metric;
  if (const auto stall = stall_in(description)) take(percent_slot_of(*stall), "% of the total average");
  if (contains(description, "excessive sectors")) {
    take(slot_of(excess_global_sectors), " excessive sectors");
    take(slot_of(global_sectors), " sectors)");
  }
  if (contains(description, "excessive wavefronts")) {
    take(slot_of(excess_shared_wavefronts), " excessive wavefronts");
    take(slot_of(asked_shared_wavefronts), " wavefronts)");
  }
  if (contains(description, "L2 Slices have a much higher")) take(slot_of(l2_imbalance_pct), "% above the average");
  for (const auto& [pipe, metric] : {std::pair{"FMA is", fma_pipe_pct},
                                     {"ALU is", alu_pipe_pct},
                                     {"FP64 is", fp64_pipe_pct},
                                     {"Tensor", tensor_pipe_pct}}) {
    if (description.starts_with(pipe) && contains(description, "highest-utilized pipeline"))
      take(slot_of(metric), "%)");
  }
  if (contains(description, "ratio of peak float")) {
    take(slot_of(f32_to_f64_ratio), ":1.");
    take(slot_of(f32_of_peak_pct), "% of this device's");
    take(slot_of(f64_of_peak_pct), "% of its");
  }
}

}  // namespace exastep::profile::ncu
