#include <fmt/format.h>

#include <algorithm>

#include "tools/report/sections/sections.hpp"
#include "tools/results/power_model.hpp"

namespace exastep::report {
namespace {

Series measured(JsonView record, const char* key) {
  Series series{.name = "measured", .joined = false};
  for (const JsonView& point : record["points"].items()) {
    if (point["clock_mhz"].number() && point[key].number())
      series.points.push_back({*point["clock_mhz"].number(), *point[key].number()});
  }
  std::ranges::sort(series.points, {}, &Point::x);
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
  const JsonView record = input.record();
  Plot power{{"Clock", "MHz"}, {"Power", "W"}, {measured(record, "power_w")}};
  const std::vector<Point> points = power.series[0].points;
  const std::vector<JsonView> range = record["range_mhz"].items();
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

Section clocks_section(const Inputs& inputs, Document& document) {
  Section section{"Clocks"};
  Listing fits{"Fits", {"Run", "Device", "Ridge (MHz)", "Search from", "to", "Least energy at", "RMS error (W)"}};
  for (const Input& input : of_kind(inputs, "clocks")) {
    const JsonView record = input.record();
    std::vector<std::string> range = cells(record["range_mhz"]);
    range.resize(2);
    fits.add({{input.label, cell(record, "device"), cell(record, "ridge_mhz"), range[0], range[1],
               cell(record["least_energy"], "clock_mhz"), cell(record["model"], "rms_error_w")}});
    document.add_warnings(input);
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
  for (const Input& input : of_kind(inputs, "energy")) {
    const auto add = [&](JsonView meter, const std::string& name) {
      meters.add({cells({input.label, cell(meter, "host"), name}, meter,
                        {"seconds", "joules", "joules_uncertainty", "mean_watts", "peak_watts", "clock_mhz",
                         "throttling", "joules_reason"})});
    };
    add(input.record(), "all");
    for (const JsonView& meter : input.record()["meters"].items())
      add(meter, cell(meter, "name") + " " + cell(meter, "place"));
    document.add_warnings(input);
    if (input.record()["status"].number() > 0) {
      document.add(Level::failure, "failed", input, "The program exited with status " + cell(input.record(), "status"));
    }
  }
  section.listings = {meters};
  return section;
}

}  // namespace exastep::report
