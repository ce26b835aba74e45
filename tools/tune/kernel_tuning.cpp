#include <fmt/format.h>

#include <algorithm>

#include "tools/tune/clock_search.hpp"
#include "tools/tune/clock_sweep.hpp"
#include "tools/tune/journal.hpp"
#include "tools/tune/kernel/candidate.hpp"
#include "tools/tune/output_checks.hpp"
#include "tools/tune/tuning.hpp"

namespace exastep::tune {
namespace {

constexpr std::int64_t usual_budget = 100;

std::optional<clocks::Permission> permission_for(const Request& request, const Spec& spec) {
  std::optional<std::string> what;
  if (request.clock_range) what = "--clock-range";
  if (request.power_range) what = "--power-range";
  for (const Parameter& parameter : spec.parameters) {
    if (is_setting(parameter.name)) what = fmt::format("{}: the parameter {}", spec.path.string(), parameter.name);
  }
  return what ? std::optional(clocks::Permission(request.allows_clock_changes, *what)) : std::nullopt;
}

clocks::Fit fit_in(const std::filesystem::path& file) {
  return clocks::fit_model(read_sweep({file}).points, file.string());
}

/// Only the energy is taken, since the time of sustained work does not compare with the others' times.
void meter_best(KernelEvaluator& kernel, double seconds, const Spec& spec, Tuning& tuning) {
  if (kernel.meter_obstacle()) {
    tuning.best->result.message = *kernel.meter_obstacle();
    return;
  }
  kernel.use(tuning.space, seconds);
  try {
    const Result again = kernel.evaluate(std::array{tuning.best->config});
    if (again.verdict != Verdict::correct)
      tuning.warnings.push_back("the best failed when it ran again: " + again.message);
    Result& best = tuning.best->result;
    for (const char* figure : {energy_j, energy_uncertainty_j, power_w}) {
      if (again.figure(figure)) best.figures[figure] = *again.figure(figure);
    }
    best.message = again.message;
    derive_figures(tuning.space, spec.metrics, *tuning.best);
  } catch (const Interrupted&) {
    tuning.is_finished = false;
  }
}

}  // namespace

Tuning tune_kernel(const Request& request, const std::string& text) {
  Spec spec = parse_spec(text, *request.spec);
  check_kernel_files(request, spec);
  const auto permission = permission_for(request, spec);
  KernelEvaluator kernel(spec, request.workers);
  const auto device = permission ? clocks::open_nvml_device(*permission, kernel.gpu().bus) : nullptr;
  if (request.clock_range) search_clocks_within(fit_in(*request.clock_range), *device, spec);
  if (request.power_range) search_power_within(fit_in(*request.power_range), *device, spec);
  if (device) check_settings(spec, *device);
  add_metrics(request, spec);

  Tuning tuning{"kernel", kernel.kernel().calls.back().kernel,
                Space(spec.parameters, spec.restrictions, {spec.path.string()}), kernel.gpu().name,
                kernel.gpu().driver};
  if (tuning.space.size() == 0)
    throw InputError(spec.path.string() + ": the restrictions allow no configuration; loosen them");
  tuning.template_parameters = kernel.kernel().template_parameters;
  std::vector<std::string> figures(own_figures.begin(), own_figures.end());
  if (!request.workers.checks) std::erase(figures, error);
  tuning.goal = goal_of(request, spec, figures);
  const bool meters = device || needs_energy(request, spec, tuning.goal);
  if (meters && kernel.meter_obstacle()) throw RunError(*kernel.meter_obstacle() + "; tune for time instead");
  kernel.use(tuning.space, meters ? std::optional(request.energy_seconds) : std::nullopt);

  HeaderCheck header_check(request);
  header_check.check_ahead(kernel, tuning.space);
  const auto digest_of_headers = [&](const Facts& values) -> std::optional<std::string> {
    const std::optional<Paths> headers = kernel.headers_of(values);
    if (!headers) return std::nullopt;
    header_check.check(*headers);
    return kernel.digest_of(*headers);
  };

  const StopSignals signals;
  Journal journal(request.journal(), kernel.fingerprint(), digest_of_headers, request.fresh);
  std::optional<clocks::ClockGuard> guard;
  std::optional<ClockSettingEvaluator> clocked;
  if (device) clocked.emplace(kernel, tuning.space, guard.emplace(*device, clocks::notes_folder()));
  JournalingEvaluator journaled(
      clocked ? static_cast<Evaluator&>(*clocked) : kernel, tuning.space, journal, [&](const Result& stored) {
        return stored.verdict != Verdict::timeout || stored.figure(timeout_s) >= request.workers.timeout_seconds;
      });
  search(request, spec, usual_budget, journaled, tuning);
  if (guard) guard->restore();
  tuning.recalled = journaled.recalled();
  if (!meters && tuning.best && tuning.is_finished) meter_best(kernel, request.energy_seconds, spec, tuning);
  tuning.reference = kernel.reference_text();
  return tuning;
}

}  // namespace exastep::tune
