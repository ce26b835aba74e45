#include "tools/tune/search/search.hpp"

#include <cmath>

#include "base/clock.hpp"
#include "base/signals.hpp"
#include "tools/tune/search/strategy.hpp"

namespace exastep::tune {

const std::vector<std::string>& metric_figures() {
  static const std::vector<std::string> names{time_ms, energy_j, power_w, clock_mhz, error};
  return names;
}

void derive_figures(const Space& space, const std::vector<Metric>& metrics, Evaluation& evaluation) {
  Result& result = evaluation.result;
  if (result.verdict != Verdict::correct) return;
  if (const auto time = result.figure(time_ms), energy = result.figure(energy_j); time && energy) {
    result.figures[edp_j_ms] = *time * *energy;
    if (*time > 0) result.figures.try_emplace(power_w, 1e3 * *energy / *time);
  }
  Objects values;
  for (const std::string& name : metric_figures()) {
    const auto figure = result.figure(name);
    Object& value = values.emplace_back();
    if (figure) value.emplace<double>(*figure);
  }
  for (const auto& [name, value] : space.values_of(evaluation.config)) values.push_back(object_of(value));
  for (const auto& [name, formula] : metrics) {
    const auto is_missing = [&](std::size_t used) { return std::holds_alternative<std::monostate>(values[used]); };
    if (std::any_of(formula.uses().begin(), formula.uses().end(), is_missing)) continue;
    if (const double value = formula.real(values); std::isfinite(value)) result.figures[name] = value;
  }
}

bool run_search(const Search& search, Evaluator& evaluator, Evaluations& done) {
  const auto strategy = make_strategy(search.strategy, search.space, search.goal, search.seed);
  const double start = seconds_now();
  const std::int64_t budget = std::min(search.budget, search.space.size());
  try {
    while (std::ssize(done) < budget && (done.empty() || seconds_now() - start < search.seconds.value_or(HUGE_VAL))) {
      StopSignals::check();
      const std::size_t ahead = std::min<std::size_t>(evaluator.lookahead(), budget - done.size() - 1);
      const std::vector<Config> next = strategy->propose(done, ahead);
      Evaluation evaluation{next.front(), evaluator.evaluate(next)};
      derive_figures(search.space, search.metrics, evaluation);
      done.push_back(std::move(evaluation));
      if (search.progress) search.progress(done);
    }
  } catch (const Interrupted&) {
    return false;
  }
  return true;
}

}  // namespace exastep::tune
