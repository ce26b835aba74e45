// An inventory of GPU code, for a terminal.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "tools/profile/binary/inventory.hpp"
#include "tools/results/profile_text.hpp"

namespace exastep::profile::binary {
namespace {

std::string targets_text(const Inventory& inventory) {
  std::string text;
  for (const auto& [form, label] :
       {std::pair{Target::Form::sass, "SASS:"}, {Target::Form::ptx, "PTX:"}, {Target::Form::lto, "LTO:"}}) {
    std::vector<std::string> names;
    for (const Target& target : inventory.targets()) {
      if (target.form == form) names.push_back(target.name());
    }
    if (names.empty() && form == Target::Form::lto) continue;
    if (names.empty()) names.emplace_back("none");
    text += fmt::format("{:<6}{}\n", label, fmt::join(names, " "));
  }
  return text;
}

std::string fit_text(const Compatibility& fit, int gpu) {
  std::string text = fmt::format("On sm_{:<4} it runs {}", gpu, fit.verdict());
  const std::size_t all = fit.native + fit.by_jit + fit.missing;
  if (std::max({fit.native, fit.by_jit, fit.missing}) < all) {
    text += fmt::format(": of {} modules, {} natively, {} by JIT and {} not at all", all, fit.native, fit.by_jit,
                        fit.missing);
  }
  return text + '\n';
}

std::string kernels_text(const std::vector<KernelCode>& kernels, std::size_t top) {
  if (kernels.empty()) return "No SASS to list: registers and spills are settled when PTX is compiled.\n";
  std::vector<const KernelCode*> order;
  order.reserve(kernels.size());
  for (const KernelCode& kernel : kernels) order.push_back(&kernel);
  std::ranges::stable_sort(order, std::greater(), [](const KernelCode* kernel) {
    return std::tuple(kernel->spill_instructions.value_or(0), kernel->stack_bytes, kernel->registers);
  });
  const auto cell = [](std::optional<std::uint32_t> number) { return number ? std::to_string(*number) : "-"; };
  constexpr const char* row = "{:<8}{:>10}{:>8}{:>13}{:>14}  {}\n";
  std::string text = fmt::format(row, "target", "registers", "spills", "stack bytes", "shared bytes", "kernel");
  for (std::size_t i = 0; i < std::min(top, order.size()); ++i) {
    const KernelCode& kernel = *order[i];
    text += fmt::format(row, kernel.target.name(), cell(kernel.registers), cell(kernel.spill_instructions),
                        cell(kernel.stack_bytes), kernel.shared_bytes, shown(kernel.name));
  }
  return text + not_shown(order.size(), top);
}

}  // namespace

std::string inventory_text(const Inventory& inventory, const std::vector<int>& gpus, std::size_t top) {
  std::string text = targets_text(inventory) + '\n';
  bool compiles = false;
  bool is_partial = false;
  for (const int gpu : gpus) {
    const Compatibility fit = inventory.fit(gpu);
    text += fit_text(fit, gpu);
    compiles = compiles || fit.by_jit > 0;
    is_partial = is_partial || (fit.missing > 0 && fit.missing < inventory.modules.size());
  }
  if (is_partial) text += "Missing modules matter only if they are launched: libraries keep some for single GPUs.\n";
  if (compiles) text += "JIT delays the first run, and needs a driver as new as the toolkit that wrote the PTX.\n";
  return text + '\n' + kernels_text(inventory.kernels, top);
}

}  // namespace exastep::profile::binary
