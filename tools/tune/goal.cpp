#include "tools/tune/goal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/tune/stored.hpp"

namespace exastep::tune {
namespace {

double cost_of(const Result& result, const Objective& objective) {
  const auto value = result.figure(objective.figure);
  if (!value) return HUGE_VAL;
  return objective.maximised ? -*value : *value;
}

/// 0 within the limits, infinite for a failure. An excess of error counts for more than any of time.
std::vector<double> excesses_of(const Evaluations& evaluations, const Goal& goal) {
  std::vector<double> excesses;
  double least_time = HUGE_VAL;
  for (const auto& [config, result] : evaluations) {
    const auto is_known = [&](const Objective& objective) { return result.figures.contains(objective.figure); };
    double& excess = excesses.emplace_back(HUGE_VAL);
    if (result.verdict != Verdict::correct || !std::all_of(goal.objectives.begin(), goal.objectives.end(), is_known))
      continue;
    const double found = cost_of(result, {error});
    excess = goal.max_error && found > *goal.max_error ? 1 + found : 0;
    if (excess == 0) least_time = std::min(least_time, cost_of(result, {time_ms}));
  }
  for (std::size_t i = 0; i < evaluations.size() && goal.max_slowdown; ++i) {
    const double time = cost_of(evaluations[i].result, {time_ms});
    if (excesses[i] == 0 && time > least_time * (1 + *goal.max_slowdown)) excesses[i] = 1 - least_time / time;
  }
  return excesses;
}

bool is_rate(const std::string& name) {
  const std::string lower = lower_case(name);
  const auto ends = [&](const char* ending) { return lower.ends_with(ending); };
  const std::array endings{"/s", "/w", "/j", "_s", "_per_second", "_per_watt", "_per_joule", "flops", "fitness"};
  return std::any_of(endings.begin(), endings.end(), ends) && !lower.starts_with("time");
}

}  // namespace

bool Goal::wants(const std::string& figure) const {
  return std::any_of(objectives.begin(), objectives.end(),
                     [&](const Objective& each) { return each.figure == figure; });
}

Objective objective_named(const std::string& name, const std::vector<std::string>& figures) {
  const bool is_told = name.starts_with("max:") || name.starts_with("min:");
  const std::string given = name.substr(is_told ? 4 : 0);
  const std::map<std::string, std::string> short_names{{"time", time_ms}, {"energy", energy_j}, {"edp", edp_j_ms}};
  const auto found = short_names.find(lower_case(given));
  std::string wanted = found == short_names.end() ? given : found->second;
  if (std::ranges::count(figures, wanted) == 0) wanted = own_name_of(wanted);
  auto figure = std::find(figures.begin(), figures.end(), wanted);
  if (figure == figures.end()) {
    figure = std::find_if(figures.begin(), figures.end(),
                          [&](const auto& each) { return lower_case(each) == lower_case(wanted); });
  }
  if (figure == figures.end()) {
    throw InputError(fmt::format("--objective {}: there is no such figure here; {}", name, suggestion(given, figures)));
  }
  return {*figure, is_told ? name.starts_with("max:") : is_rate(*figure)};
}

std::vector<std::size_t> ranked(const Evaluations& evaluations, const Goal& goal, const Objective& objective) {
  const std::vector<double> excesses = excesses_of(evaluations, goal);
  std::vector<std::pair<double, double>> keys;
  keys.reserve(evaluations.size());
  for (std::size_t i = 0; i < evaluations.size(); ++i) {
    keys.emplace_back(excesses[i], excesses[i] == HUGE_VAL ? 0 : cost_of(evaluations[i].result, objective));
  }
  std::vector<std::size_t> order(evaluations.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t one, std::size_t other) { return keys[one] < keys[other]; });
  return order;
}

std::size_t count_admitted(const Evaluations& evaluations, const Goal& goal) {
  const std::vector<double> excesses = excesses_of(evaluations, goal);
  return std::count(excesses.begin(), excesses.end(), 0.0);
}

std::vector<std::size_t> pareto_front(const Evaluations& evaluations, const Goal& goal,
                                      const std::vector<Objective>& objectives) {
  std::vector<std::size_t> admitted = ranked(evaluations, goal, objectives.front());
  admitted.resize(count_admitted(evaluations, goal));
  std::vector<std::pair<std::vector<double>, std::size_t>> points;
  for (const std::size_t i : admitted) {
    std::vector<double>& costs = points.emplace_back(std::vector<double>(), i).first;
    for (const Objective& objective : objectives) costs.push_back(cost_of(evaluations[i].result, objective));
  }
  // In this order, none can beat one that comes before it.
  std::sort(points.begin(), points.end());
  std::vector<const std::vector<double>*> kept;
  std::vector<std::size_t> front;
  for (const auto& point : points) {
    const auto beats = [&](const std::vector<double>* other) {
      return *other != point.first && std::equal(other->begin(), other->end(), point.first.begin(), std::less_equal());
    };
    if (std::any_of(kept.begin(), kept.end(), beats)) continue;
    kept.push_back(&point.first);
    front.push_back(point.second);
  }
  return front;
}

}  // namespace exastep::tune
