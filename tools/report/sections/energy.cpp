#include <fmt/format.h>

#include <algorithm>

#include "tools/report/sections/sections.hpp"
#include "tools/report/words.hpp"
#include "tools/results/power_model.hpp"

namespace exastep::report {
namespace {

Series measured(Node record, const char* key) {
  Series series{.name = "measured", .joined = false};
  for (const Node& point : record["points"].items()) {
    if (point["clock_mhz"].number() && point[key].number())
      series.points.push_back({*point["clock_mhz"].number(), *point[key].number()});
  }
  std::sort(series.points.begin(), series.points.end(),
            [](const Point& one, const Point& other) { return one.x < other.x; });
  return series;
}

/// The stretch of a curve from one clock to another.
Series curve_of(const clocks::PowerModel& model, Series series, double from, double to) {
  constexpr int steps = 64;
  for (int i = 0; i <= steps; ++i) {
    const double mhz = from + (to - from) * i / steps;
    series.points.push_back({mhz, model.watts_at(mhz)});
  }
  return series;
}

void add_curves(const Input& input, Section& section) {
  const Node record = input.record();
  Plot power{{"Clock", "MHz"}, {"Power", "W"}, {measured(record, "power_w")}};
  const std::vector<Point> points = power.series[0].points;
  const std::vector<Node> range = record["range_mhz"].items();
  const auto number = [&](const char* key) { return record["model"][key].number().value_or(0); };
  if (const auto ridge = record["ridge_mhz"].number(); ridge && !points.empty() && range.size() == 2) {
    const clocks::PowerModel model{number("idle_w"), number("watts_per_mhz"), *ridge, number("rise_per_mhz"),
                                   record["model"]["cap_w"].number()};
    power.series.push_back(curve_of(model, {"model", 5, true}, points.front().x, points.back().x));
    power.series.push_back(
        curve_of(model, {"range to search", 1}, range[0].number().value_or(0), range[1].number().value_or(0)));
    power.series.push_back(
        {.name = "ridge", .style = 3, .points = {{*ridge, model.watts_at(*ridge)}}, .joined = false});
  }
  section.add({fmt::format("clocks, {}: power", input.label), std::move(power)});
  section.add({fmt::format("clocks, {}: energy of one launch", input.label),
               Plot{{"Clock", "MHz"}, {"Energy", "J"}, {measured(record, "energy_j")}}});
}

}  // namespace

const char* clocks_keys() {
  return "device ridge_mhz range_mhz range_w least_energy model idle_w watts_per_mhz rise_per_mhz cap_w rms_error_w "
         "points "
         "clock_mhz asked_mhz power_w time_ms energy_j";
}

const char* energy_keys() {
  return "status meters host name place readable seconds joules joules_uncertainty joules_source joules_reason "
         "mean_watts "
         "peak_watts sensor_watts clock_mhz throttling";
}

Section clocks_section(const Inputs& inputs, Document& document) {
  Section section{"Clocks"};
  Listing fits{"Fits", {"Run", "Device", "Ridge (MHz)", "Search from", "to", "Least energy at", "RMS error (W)"}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    if (input.kind != "clocks") continue;
    const Node record = input.record();
    std::vector<Node> range = record["range_mhz"].items();
    range.resize(2);
    fits.add({{input.label, cell(record, "device"), cell(record, "ridge_mhz"), cell_text(range[0].value()),
               cell_text(range[1].value()), cell(record["least_energy"], "clock_mhz"),
               cell(record["model"], "rms_error_w")}});
    add_warnings(input, i, document);
    add_curves(input, section);
  }
  section.listings = {fits};
  return section;
}

Section energy_section(const Inputs& inputs, Document& document) {
  Section section{"Energy"};
  Listing meters{
      "Meters",
      {"Run", "Host", "Meter", "Seconds", "Joules", "±", "Mean W", "Peak W", "MHz", "Throttling", "Not measured"}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    if (input.kind != "energy") continue;
    const auto add = [&](Node meter, const std::string& name) {
      meters.add({{input.label, cell(meter, "host"), name, cell(meter, "seconds"), cell(meter, "joules"),
                   cell(meter, "joules_uncertainty"), cell(meter, "mean_watts"), cell(meter, "peak_watts"),
                   cell(meter, "clock_mhz"), cell(meter, "throttling"), cell(meter, "joules_reason")}});
    };
    add(input.record(), "all");
    for (const Node& meter : input.record()["meters"].items())
      add(meter, cell(meter, "name") + " " + cell(meter, "place"));
    add_warnings(input, i, document);
    if (input.record()["status"].number() > 0) {
      document.findings.push_back({Finding::Level::failure, "failed", i, "energy, " + input.label,
                                   "The program exited with status " + cell(input.record(), "status")});
    }
  }
  section.listings = {meters};
  return section;
}

}  // namespace exastep::report
