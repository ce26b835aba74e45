#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/report/sections/curve.hpp"
#include "tools/report/sections/sections.hpp"

namespace exastep::report {
namespace {

/// The curves of one test and figure.
using Group = std::vector<Curve>;

void check_run(const Run& run, const Input& input, Document& document) {
  const auto add = [&](Level level, const char* rule, std::string text) {
    document.findings.push_back({level, rule, &input, test_name(run) + ", " + input.label, std::move(text)});
  };
  std::vector<std::string> sizes;
  for (std::size_t row = 0; row < run.rows.size(); ++row) {
    if (!failed_validation(run.rows, row)) continue;
    const auto bytes = number_of(run.rows.at(row, "bytes"));
    sizes.push_back(bytes ? size_text(*bytes) : fmt::format("row {}", row + 1));
  }
  if (!sizes.empty()) {
    add(Level::failure, "failed-validation",
        fmt::format("Validation failed at {}; those rows count in no figure", listed(sizes, 5)));
  }
  if (run.rows.size() == 0) add(Level::failure, "no-rows", "The run has no results");
  for (const std::string& warning : run.warnings) add(Level::warning, "warning", warning);
}

Facts traits_of(const Curve& curve) {
  Facts traits = curve.variant;
  traits.emplace_back("library", curve.run->library);
  if (curve.run->ranks) traits.emplace_back("ranks", *curve.run->ranks);
  for (const char* key : {"buffers", "datatype", "window_kind", "sync", "window_size", "pairs", "transport"}) {
    const Value& value = value_of(curve.run->settings, key);
    if (value != Value() && value_of(traits, key) == Value()) traits.emplace_back(key, value);
  }
  return traits;
}

/// The file's label, what differs among the curves, and the run's number where that is not enough.
std::vector<std::string> names_of(const Group& group) {
  std::map<std::string, std::set<std::string>> seen;
  for (const Curve& curve : group) {
    for (const auto& [key, value] : traits_of(curve)) seen[key].insert(value_text(value));
  }
  std::vector<std::string> names;
  std::map<std::string, std::set<const Run*>> bearers;
  for (const Curve& curve : group) {
    std::string name = curve.input->label;
    for (const auto& [key, value] : traits_of(curve)) {
      if (seen[key].size() > 1) name += fmt::format(", {} {}", key, value_text(value));
    }
    bearers[name].insert(curve.run);
    names.push_back(std::move(name));
  }
  for (std::size_t i = 0; i < group.size(); ++i) {
    const Run* first = group[i].input->source.runs.data();
    if (bearers[names[i]].size() > 1) names[i] += fmt::format(", run {}", group[i].run - first + 1);
  }
  return names;
}

/// For the in-place half of a table, the index of its other half. For any other curve, its own.
std::vector<std::size_t> leaders_of(const Group& group) {
  std::map<std::pair<const Run*, std::string>, std::size_t> first;
  std::vector<std::size_t> leaders;
  for (const Curve& curve : group) {
    std::string variant;
    for (const auto& [key, value] : curve.variant) variant += key + value_text(value);
    leaders.push_back(first.try_emplace({curve.run, variant}, leaders.size()).first->second);
  }
  return leaders;
}

/// The files take turns, so that one with many runs does not crowd the others out.
std::vector<std::size_t> choose(const Group& group, const std::vector<std::size_t>& leaders) {
  std::map<std::size_t, std::size_t> turns;
  std::vector<std::pair<std::size_t, std::size_t>> queue;
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (leaders[i] == i) queue.emplace_back(turns[group[i].input->index]++, i);
  }
  const std::size_t count = std::min(queue.size(), most_series);
  std::partial_sort(queue.begin(), queue.begin() + count, queue.end());
  std::vector<std::size_t> chosen(count);
  for (std::size_t i = 0; i < count; ++i) chosen[i] = queue[i].second;
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

void add_group(const Group& group, Section& section, Document& document) {
  const std::vector<std::string> names = names_of(group);
  const std::vector<std::size_t> leaders = leaders_of(group);
  const std::vector<std::size_t> chosen = choose(group, leaders);
  const Figure figure = group[0].figure;
  const bool linear = document.linear || figure.unit == "%";
  Plot plot{{"Message size", "", Axis::Scale::bytes},
            {std::string(figure.label), group[0].unit(), linear ? Axis::Scale::linear : Axis::Scale::log}};
  std::set<std::size_t> files;
  for (const std::size_t i : chosen) files.insert(group[i].input->index);
  const bool colour_by_file = files.size() == chosen.size() && *files.rbegin() < series_colours.size();
  std::set<std::string> notes;
  std::size_t count = 0;
  for (std::size_t i = 0; i < group.size(); ++i) {
    const Curve& curve = group[i];
    const bool leads = leaders[i] == i;
    const std::string name = names[i] + (curve.in_place ? ", in place" : "");
    if (leads) judge(curve, name, document);
    count += leads ? 1 : 0;
    const auto place = std::find(chosen.begin(), chosen.end(), leaders[i]);
    if (place == chosen.end()) continue;
    if (leads && curve.input != group[0].input && curve.run->test) relate(curve, name, group[0], names[0], document);
    if (!curve.sized) continue;
    const std::size_t style = colour_by_file ? curve.input->index : place - chosen.begin();
    plot.series.push_back({name, style, !leads, curve.points, curve.failed});
    if (curve.repeats) notes.insert("Where a run repeats a size, the median is drawn.");
    if (std::any_of(curve.points.begin(), curve.points.end(), [](const Point& point) { return point.band; })) {
      notes.insert("Lines are means; bands are 95% intervals of the median.");
    }
  }
  if (count > chosen.size())
    notes.insert(fmt::format("{} of {} curves are drawn; a CSV file has all.", chosen.size(), count));
  if (!group[0].run->test) notes.insert("These logs do not name their test, so the curves may be of different ones.");
  if (figure.key == "busbw_gb_s") {
    notes.insert(
        "Bus bandwidth is computed as if data went point to point. With NVLS, SHARP or trees it can exceed "
        "the line rate, which is not an error.");
  }
  const std::string test = test_name(*group[0].run);
  const std::string what = lower_case(figure.label);
  section.add({test == what ? test : test + ": " + what, std::move(plot), {notes.begin(), notes.end()}});
}

}  // namespace

Section curves_section(const Inputs& inputs, Document& document) {
  document.key_figures = {"Key figures", {"Test", "Run", "Peak bandwidth", "Half the peak from", "Latency"}};
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string_view>, std::size_t> places;
  for (const Input& input : inputs) {
    for (const Run& run : input.source.runs) {
      check_run(run, input, document);
      if (run.test == "pairs") continue;
      for (Curve& curve : curves_of(run, input)) {
        const auto [place, is_new] = places.try_emplace({test_name(run), curve.figure.key}, groups.size());
        (is_new ? groups.emplace_back() : groups[place->second]).push_back(std::move(curve));
      }
    }
  }
  Section section{"Against message size"};
  for (const Group& group : groups) add_group(group, section, document);
  return section;
}

}  // namespace exastep::report
