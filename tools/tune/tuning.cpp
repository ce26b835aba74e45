#include "tools/tune/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/tune/output_checks.hpp"
#include "tools/tune/stored.hpp"

namespace exastep::tune {
namespace {

constexpr std::int64_t replay_budget = 100;

class ReplayEvaluator final : public Evaluator {
 public:
  explicit ReplayEvaluator(std::map<Config, Result> results) : results_(std::move(results)) {}
  Result evaluate(std::span<const Config> next) override { return results_.at(next.front()); }

 private:
  std::map<Config, Result> results_;
};

/// The objectives of the front: the user's if there are several, otherwise all that were measured throughout.
std::vector<Objective> front_objectives(const Tuning& tuning) {
  std::vector<Objective> objectives = tuning.goal.objectives;
  if (objectives.size() > 1) return objectives;
  for (const char* figure : {time_ms, energy_j, error}) {
    const auto lacks = [&](const Evaluation& each) {
      return each.result.verdict == Verdict::correct && !each.result.figure(figure);
    };
    const bool counts = figure != error ||
                        std::any_of(tuning.space.parameters().begin(), tuning.space.parameters().end(), is_precision);
    if (counts && !tuning.goal.wants(figure) &&
        std::none_of(tuning.evaluations.begin(), tuning.evaluations.end(), lacks))
      objectives.push_back({figure});
  }
  return objectives;
}

std::int64_t budget_of(const Request& request, const Spec& spec, const Tuning& tuning, std::int64_t usual) {
  const std::int64_t size = tuning.space.size();
  if (request.search.budget) return *request.search.budget;
  if (request.search.strategy == "exhaustive" || request.search.seconds) return size;
  std::optional<std::int64_t> stated = spec.search.budget;
  if (spec.budget_share) {
    stated = std::min<std::int64_t>(stated.value_or(size),
                                    std::ceil(std::min(*spec.budget_share, 0.999999) * static_cast<double>(size)));
  }
  return stated.value_or(spec.search.seconds || tuning.strategy == "exhaustive" ? size : usual);
}

}  // namespace

void add_metrics(const Request& request, Spec& spec) {
  for (const auto& [name, formula] : request.metrics) spec.add_metric(name, formula, {"--metric " + name});
}

Goal goal_of(const Request& request, const Spec& spec, std::vector<std::string> figures) {
  const auto has = [&](const char* figure) { return std::count(figures.begin(), figures.end(), figure) > 0; };
  if (request.max_error && !has(error)) throw InputError("--max-error: no error is measured here; leave it out");
  for (const Metric& metric : spec.metrics) figures.push_back(metric.name);
  Goal goal{{}, request.max_slowdown, request.max_error};
  for (const std::string& name : request.objectives) {
    if (lower_case(name) != "pareto") {
      goal.objectives.push_back(objective_named(name, figures));
      continue;
    }
    goal.objectives.push_back({time_ms});
    if (has(energy_j)) goal.objectives.push_back({energy_j});
    if (has(error) && std::any_of(spec.parameters.begin(), spec.parameters.end(), is_precision))
      goal.objectives.push_back({error});
  }
  // Among those that are nearly the fastest, the fastest would be no news.
  if (goal.objectives.empty()) goal.objectives.push_back({request.max_slowdown && has(energy_j) ? energy_j : time_ms});
  return goal;
}

bool needs_energy(const Request& request, const Spec& spec, const Goal& goal) {
  const auto uses_energy = [&](const Metric& metric) {
    return std::any_of(metric.formula.uses().begin(), metric.formula.uses().end(), [&](std::size_t used) {
      if (used >= metric_figures().size()) return false;
      const std::string& figure = metric_figures()[used];
      return figure == energy_j || figure == power_w;
    });
  };
  return request.meters_all || goal.wants(energy_j) || goal.wants(edp_j_ms) || goal.wants(power_w) ||
         std::any_of(spec.metrics.begin(), spec.metrics.end(), uses_energy);
}

void search(const Request& request, const Spec& spec, std::int64_t usual_budget, Evaluator& evaluator, Tuning& tuning) {
  const auto stated = request.search.strategy ? request.search.strategy : spec.search.strategy;
  const auto seconds = request.search.seconds ? request.search.seconds : spec.search.seconds;
  tuning.strategy = stated.value_or("model");
  tuning.seed = request.search.seed;
  const std::int64_t budget = std::min(budget_of(request, spec, tuning, usual_budget), tuning.space.size());
  if (!stated && !seconds && budget == tuning.space.size()) tuning.strategy = "exhaustive";
  const auto progress = [&](const Evaluations& done) {
    if (request.progress) request.progress(tuning.space, done, budget);
  };
  tuning.is_finished =
      run_search({tuning.space, tuning.goal, spec.metrics, tuning.strategy, budget, seconds, tuning.seed, progress},
                 evaluator, tuning.evaluations);
  tuning.pareto = pareto_front(tuning.evaluations, tuning.goal, front_objectives(tuning));
  if (!tuning.pareto.empty()) tuning.best = tuning.evaluations[tuning.pareto.front()];
}

Tuning count_space(const Request& request, const std::string& text) {
  const Spec spec = parse_spec(text, *request.spec);
  check_kernel_files(request, spec);
  return {"count", request.spec->string(), Space(spec.parameters, spec.restrictions, {request.spec->string()})};
}

Tuning replay(const Request& request, const std::optional<std::string>& text) {
  StoredResults stored = read_stored(*request.replay);
  Spec spec = text ? parse_spec(*text, *request.spec)
                   : Spec{*request.replay, "", stored.parameters, {names_of(stored.parameters)}};
  if (text) check_kernel_files(request, spec);
  add_metrics(request, spec);

  std::optional<Space> allowed;
  if (text) allowed.emplace(spec.parameters, spec.restrictions, Place{spec.path.string()});
  const Space listed(stored.parameters, std::vector<Config>());
  std::map<Config, Result> results;
  std::set<std::string> figures{time_ms};
  for (auto& [config, result] : stored.evaluations) {
    const auto own = allowed ? allowed->config_of(listed.values_of(config)) : config;
    if (!own || (allowed && !allowed->index_of(*own)) || result.verdict == Verdict::constraints) continue;
    for (const auto& [name, value] : result.figures) figures.insert(name);
    results.try_emplace(*own, std::move(result));
  }
  if (results.empty())
    throw InputError(request.replay->string() + ": it holds no valid configuration; check that it is this kernel's");
  if (figures.contains(energy_j)) figures.insert({edp_j_ms, power_w});
  std::vector<Config> configs;
  configs.reserve(results.size());
  for (const auto& [config, result] : results) configs.push_back(config);

  Tuning tuning{"replay", stored.kernel.value_or(request.replay->string()), Space(spec.parameters, configs),
                stored.device};
  tuning.warnings = stored.warnings;
  if (allowed && allowed->size() > tuning.space.size()) {
    tuning.warnings.push_back(
        fmt::format("only {} of the spec's {} configurations are stored", tuning.space.size(), allowed->size()));
  }
  tuning.goal = goal_of(request, spec, {figures.begin(), figures.end()});
  ReplayEvaluator lookup(std::move(results));
  // Looking up costs nothing, so only a user who studies a strategy wants less than all.
  search(request, spec, request.search.strategy ? replay_budget : tuning.space.size(), lookup, tuning);
  return tuning;
}

}  // namespace exastep::tune
