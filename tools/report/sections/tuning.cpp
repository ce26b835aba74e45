#include <fmt/format.h>

#include <algorithm>

#include "tools/report/sections/sections.hpp"

namespace exastep::report {
namespace {

std::optional<double> figure_of(JsonView result, const std::string& figure) {
  if (result["verdict"].text() != "correct") return std::nullopt;
  return result[figure].number() ? result[figure].number() : result["metrics"][figure].number();
}

Axis axis_of(const std::string& figure) {
  const std::map<std::string, Axis> known{{"time_ms", {"Time", "ms"}},
                                          {"energy_j", {"Energy", "J"}},
                                          {"edp_j_ms", {"Energy × time", "J ms"}},
                                          {"power_w", {"Power", "W"}},
                                          {"error", {"Error", "", Axis::Scale::log}}};
  return known.contains(figure) ? known.at(figure) : Axis{figure};
}

/// A few slow candidates would otherwise press all others into a corner.
void widen(Axis& axis, const std::vector<Point>& points, double Point::*member) {
  const auto [least, most] = std::minmax_element(
      points.begin(), points.end(), [&](const Point& one, const Point& other) { return one.*member < other.*member; });
  if (!points.empty() && (*least).*member > 0 && (*most).*member > 10 * ((*least).*member))
    axis.scale = Axis::Scale::log;
}

Series scatter(const char* name, std::size_t style, const std::vector<JsonView>& results, const std::string& x,
               const std::string& y) {
  Series series{.name = name, .style = style, .joined = false};
  for (const JsonView& result : results) {
    if (figure_of(result, x) && figure_of(result, y))
      series.points.push_back({*figure_of(result, x), *figure_of(result, y)});
  }
  std::ranges::sort(series.points, {}, &Point::x);
  return series;
}

std::vector<std::string> figures_of(JsonView record) {
  std::vector<std::string> figures;
  for (const JsonView& objective : record["objectives"].items())
    figures.push_back(objective["figure"].text().value_or(""));
  const auto varies = [&](const char* figure) {
    std::set<double> values;
    for (const JsonView& result : record["pareto"].items()) values.insert(figure_of(result, figure).value_or(0));
    return values.size() > 1;
  };
  for (const char* figure : {"time_ms", "energy_j", "error"}) {
    const bool counts = std::string_view(figure) != "error" || varies(figure);
    if (counts && std::count(figures.begin(), figures.end(), figure) == 0) figures.emplace_back(figure);
  }
  return figures;
}

void add_fronts(const Input& input, Section& section) {
  constexpr std::size_t most_figures = 4;
  const JsonView record = input.record();
  const std::vector<std::string> figures = figures_of(record);
  for (std::size_t i = 1; i < std::min(figures.size(), most_figures); ++i) {
    Plot plot{axis_of(figures[0]),
              axis_of(figures[i]),
              {scatter("evaluated", 4, record["results"].items(), figures[0], figures[i]),
               scatter("Pareto front", 1, record["pareto"].items(), figures[0], figures[i])}};
    widen(plot.x, plot.series[0].points, &Point::x);
    widen(plot.y, plot.series[0].points, &Point::y);
    section.add({fmt::format("tune, {}: {} against {}", input.label, lower_case(plot.y.name), lower_case(plot.x.name)),
                 std::move(plot)});
  }
}

void add_progress(const Input& input, Section& section) {
  const std::vector<JsonView> objectives = input.record()["objectives"].items();
  if (objectives.empty()) return;
  const std::string figure = objectives[0]["figure"].text().value_or("");
  const double sign = objectives[0]["maximised"].is(true) ? -1 : 1;
  const auto max_error = input.record()["max_error"].number();
  Series each{.name = "evaluated", .style = 4, .joined = false};
  Series best{.name = "best so far", .style = 0};
  double count = 0;
  for (const JsonView& result : input.record()["results"].items()) {
    ++count;
    const auto value = figure_of(result, figure);
    if (!value) continue;
    each.points.push_back({count, *value});
    const bool counts = !max_error || figure_of(result, "error") <= max_error;
    if (!counts || (!best.points.empty() && sign * *value >= sign * best.points.back().y)) continue;
    if (!best.points.empty()) best.points.push_back({count, best.points.back().y});
    best.points.push_back({count, *value});
  }
  if (!best.points.empty()) best.points.push_back({count, best.points.back().y});
  best.dashed = true;
  Plot plot{{"Evaluations"}, axis_of(figure), {each, best}};
  widen(plot.y, each.points, &Point::y);
  section.add({fmt::format("tune, {}: search progress", input.label), std::move(plot)});
}

std::string parameters_text(JsonView result) {
  std::string text;
  for (const auto& [name, value] : result["parameters"].facts())
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, cell_text(value));
  return text;
}

void add_findings(const Input& input, Document& document) {
  const JsonView record = input.record();
  document.add_warnings(input);
  if (record["finished"].is(false)) document.add(Level::warning, "interrupted", input, "The search was interrupted");
  if (record["best"]["time_ms"].number()) {
    document.add(
        Level::note, "best", input,
        fmt::format("The best takes {} ms: {}", cell(record["best"], "time_ms"), parameters_text(record["best"])));
  } else if (record["mode"].text() != "count") {
    document.add(Level::failure, "no-best", input, "No configuration was correct and within the limits");
  }
}

}  // namespace

Section tuning_section(const Inputs& inputs, Document& document) {
  Section section{"Tuning"};
  Listing searches{"Searches", {"Run", "Subject", "Device", "Strategy", "Valid", "Evaluated", "Checked against"}};
  Listing fronts{"The best, and the Pareto front", {"Run", "Parameters", "Time (ms)", "Energy (J)", "Error"}};
  Listing failures{"Candidates that failed", {"Run", "Parameters", "Failure", "Cause"}, true};
  for (const Input& input : of_kind(inputs, "tune")) {
    const JsonView record = input.record();
    searches.add({cells({input.label}, record,
                        {"subject", "device", "strategy", "valid_configurations", "evaluations", "reference"})});
    std::vector<JsonView> front = record["pareto"].items();
    if (!front.empty()) front[0] = record["best"];
    for (const JsonView& each : front)
      fronts.add({cells({input.label, parameters_text(each)}, each, {"time_ms", "energy_j", "error"})});
    for (const JsonView& each : record["results"].items()) {
      if (each["verdict"].text() != "correct")
        failures.add({{input.label, parameters_text(each), cell(each, "verdict"), cell(each, "message")}});
    }
    add_findings(input, document);
    add_fronts(input, section);
    add_progress(input, section);
  }
  section.listings = {searches, fronts, failures};
  return section;
}

}  // namespace exastep::report
