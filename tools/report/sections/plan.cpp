#include <fmt/format.h>

#include <algorithm>

#include "tools/report/sections/sections.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

std::string extent_of(Node counts) {
  std::string text;
  for (const Node& count : counts.items()) text += (text.empty() ? "" : "×") + cell_text(count.value());
  return text;
}

Chart predicted(const Input& input, const char* key, Axis y, double factor) {
  const Node record = input.record();
  Plot plot{{record["backend"].text() == "cuda" ? "GPUs" : "Ranks", "", Axis::Scale::log}, std::move(y)};
  for (const char* scaling : {"strong", "weak"}) {
    Series series{fmt::format("{} scaling, predicted", scaling), plot.series.size(), true};
    for (const Node& row : record[scaling].items()) {
      if (row["devices"].number() && row[key].number() && !row["fits"].is(false))
        series.points.push_back({*row["devices"].number(), factor * *row[key].number()});
    }
    std::ranges::sort(series.points, {}, &Point::x);
    plot.series.push_back(std::move(series));
  }
  return {fmt::format("plan, {}: predicted {}", input.label, lower_case(plot.y.name)),
          std::move(plot),
          {"Predicted, not measured."}};
}

}  // namespace

const char* plan_keys() {
  return "predicted device least_efficiency worthwhile_devices fastest_devices chosen assumptions strong weak devices "
         "nodes "
         "points split transport depth overlap seconds waiting_seconds efficiency joules bytes_per_device fits "
         "extrapolated";
}

Section plan_section(const Inputs& inputs, Document& document) {
  Section section{"Predictions"};
  Listing assumptions{"What the predictions assume", {"Plan", "Assumption"}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    if (input.kind != "plan") continue;
    const Node record = input.record();
    for (const std::string& assumption : record["assumptions"].texts()) assumptions.add({{input.label, assumption}});
    Listing rows{"Predicted settings and figures, " + input.label,
                 {"Scaling", "Devices", "Grid", "Split", "Transport", "Depth", "Overlap", "Seconds", "Efficiency",
                  "Joules", "Fits", "Extrapolated"},
                 true};
    for (const char* scaling : {"strong", "weak"}) {
      for (const Node& row : record[scaling].items()) {
        rows.add({{scaling, cell(row, "devices"), extent_of(row["points"]), extent_of(row["split"]),
                   cell(row, "transport"), cell(row, "depth"), cell(row, "overlap"), cell(row, "seconds"),
                   cell(row, "efficiency"), cell(row, "joules"), cell(row, "fits"), cell(row, "extrapolated")}});
      }
    }
    section.listings.push_back(std::move(rows));
    section.add(predicted(input, "seconds", {"Time", "s", Axis::Scale::log}, 1));
    section.add(predicted(input, "efficiency", {"Efficiency", "%"}, 100));
    section.add(predicted(input, "joules", {"Energy", "J", Axis::Scale::log}, 1));
    document.findings.push_back({Finding::Level::note, "prediction", i, "plan, " + input.label,
                                 fmt::format("Predicted: devices pay up to {}, and {} are fastest",
                                             cell(record, "worthwhile_devices"), cell(record, "fastest_devices"))});
    add_warnings(input, i, document);
  }
  if (!section.listings.empty())
    section.notes.emplace_back("These figures come from a model. None of them was measured.");
  section.listings.insert(section.listings.begin(), std::move(assumptions));
  return section;
}

}  // namespace exastep::report
