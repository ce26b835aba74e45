#include "tools/report/json_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/io/picture.hpp"
#include "app/record/json.hpp"
#include "tools/report/privacy.hpp"
#include "tools/report/sections/sections.hpp"
#include "tools/report/words.hpp"

namespace exastep::report {
namespace {

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

using exastep::json_of;

/// Appends items to a list one by one: a tree of millions would take ten times the memory.
template <class Item>
void append_list(std::string& text, std::size_t count, const Item& item) {
  text += '[';
  for (std::size_t i = 0; i < count; ++i) {
    text += i == 0 ? "\n  " : ",\n  ";
    item(i);
  }
  text += ']';
}

/// The text of an object that is not empty, open for one more member.
std::string opened(const Json& object, const char* key) {
  std::string text = text_of(object);
  text.resize(text.rfind("\n}"));
  return text + fmt::format(",\n \"{}\": ", key);
}

Json json_of(const Axis& axis) {
  Json ticks = Json::array();
  for (const Tick& tick : axis.ticks) ticks.push_back({tick.value, tick.label});
  return {{"title", axis.title()}, {"unit", axis.unit}, {"log", axis.scale != Axis::Scale::linear},
          {"low", axis.low},       {"high", axis.high}, {"ticks", ticks}};
}

Json json_of(const Plot& plot) {
  const auto points_of = [&](const std::vector<Point>& points) {
    Json list = Json::array();
    for (const Point& point : points) {
      list.push_back({{"x", point.x},
                      {"y", point.y},
                      {"at", plot.x.scale == Axis::Scale::bytes ? size_text(point.x) : number_text(point.x)}});
      if (point.band) list.back()["band"] = *point.band;
    }
    return list;
  };
  Json all = Json::array();
  for (const Series& series : plot.series) {
    all.push_back({{"name", printable(series.name, 80)},
                   {"colour", fmt::format("#{:06x}", colour_of(series))},
                   {"marker", marker_of(series)},
                   {"dashed", series.dashed},
                   {"joined", series.joined},
                   {"marked", is_marked(series)},
                   {"points", points_of(series.points)},
                   {"failed", points_of(series.failed)}});
  }
  return {{"x", json_of(plot.x)}, {"y", json_of(plot.y)}, {"series", all}};
}

Json json_of(const Heatmap& map) {
  return {{"x", json_of(map.x)},         {"y", json_of(map.y)},   {"value", json_of(map.value)},
          {"cells", map.cells},          {"marked", map.marked},  {"mark", map.mark},
          {"columns", map.column_names}, {"rows", map.row_names}, {"aspect", map.aspect}};
}

/// Copies the documented parts of a record, and notes the names of the others.
class Sieve {
 public:
  explicit Sieve(std::set<std::string>& withheld) : withheld_(withheld) {}

  Json record(const Json& given, const std::string& kind) {
    const Test is_own = among(nested_keys_of(kind));
    return members(given, [&](const std::string& key, const Json& value) -> std::optional<Json> {
      if (key == "machine") return flat(value, among("cpu gpu driver mpi container container_digest ranks"));
      if (is_own(key)) return nested(value, is_own);
      if (key == "probes" || key == "flux")
        return members(value, [](auto&, const Json& each) { return numbers(each); });
      if (key == "transports") return table(value, "transport seconds wait_seconds verified obstacle");
      if (key == "conduction")
        return flat(value, among("axis connected effective_conductivity conducting_fraction tortuosity_factor"));
      if (key == "refinement")
        return nested(value, among("grids figures name values convergence order extrapolated error_estimate gci"));
      if (key == "route") return route(value);
      if (key == "command" || key == "warnings" || key == "fields") return Json(Node(&value).texts());
      if (among("points split residuals residual_iterations preview norms norm_iterations")(key)) return numbers(value);
      const auto is_known = among(
          "schema kind version started ended output backend transport precision depth ranks threads devices overlap "
          "graphs converged iterations restarted_at seconds cell_updates_per_second joules joules_uncertainty "
          "joules_source joules_reason tuned problem method cells taps integral min max "
          "time time_step tolerance error_estimate residual y_down nccheck verified one_rank_seconds");
      return value.is_primitive() && is_known(key) ? std::optional(value) : std::nullopt;
    });
  }

 private:
  using Test = std::function<bool(const std::string&)>;
  using Keep = std::function<std::optional<Json>(const std::string&, const Json&)>;

  static Test among(const std::string& words) {
    return [list = " " + words + " "](const std::string& key) {
      return key.find(' ') == std::string::npos && list.find(" " + key + " ") != std::string::npos;
    };
  }

  /// A number, a list of them, or a list of such lists.
  static std::optional<Json> numbers(const Json& given) {
    const auto is_number = [](const Json& each) { return each.is_number() || each.is_null(); };
    const auto is_row = [&](const Json& each) {
      return !each.is_object() && std::all_of(each.begin(), each.end(), is_number);
    };
    return !given.is_object() && std::all_of(given.begin(), given.end(), is_row) ? std::optional(given) : std::nullopt;
  }

  Json members(const Json& given, const Keep& keep) {
    if (!given.is_object()) return nullptr;
    Json kept = Json::object();
    for (const auto& [key, value] : given.get_ref<const Json::object_t&>()) {
      if (const auto part = keep(key, value)) {
        kept[key] = *part;
      } else {
        withheld_.insert(key);
      }
    }
    return kept;
  }

  Json flat(const Json& given, const Test& allows) {
    return members(given, [&](const std::string& key, const Json& value) {
      return value.is_primitive() && allows(key) ? std::optional(value) : std::nullopt;
    });
  }

  /// Only single values pass under the keys whose members users name.
  Json nested(const Json& given, const Test& allows) {  // NOLINT(misc-no-recursion): a record is 64 deep at most
    if (given.is_primitive()) return given;
    Json kept = given.is_array() ? Json::array() : Json::object();
    for (const auto& [key, value] : given.items()) {
      if (given.is_array()) {
        kept.push_back(nested(value, allows));
      } else if (!allows(key)) {
        withheld_.insert(key);
      } else if (value.is_object() && (key == "parameters" || key == "metrics" || key == "evidence")) {
        kept[key] = flat(value, [](auto&) { return true; });
      } else {
        kept[key] = nested(value, allows);
      }
    }
    return kept;
  }

  Json table(const Json& given, const std::string& keys) {
    Json rows = Json::array();
    for (const Json& row : given) rows.push_back(flat(row, among(keys)));
    return rows;
  }

  Json route(const Json& given) {
    return members(given, [&](const std::string& key, const Json& value) -> std::optional<Json> {
      if (key == "mpi") return flat(value, is_public_key);
      if (key == "variables") return flat(value, is_tuning_variable);
      if (key == "ranks") return table(value, "rank host cores gpu gpu_bus pcie nvlinks");
      if (key == "links") return table(value, "host bus_a bus_b link");
      return std::nullopt;
    });
  }

  std::set<std::string>& withheld_;
};

}  // namespace

std::string findings_record(const Document& document, const Inputs& inputs, const Request& request) {
  Json record = record_head("report", request.command, request.machine);
  record["title"] = document.title;
  for (const Input& input : inputs) {
    record["inputs"].push_back({{"file", input.source.path.string()}, {"label", input.label}, {"kind", input.kind}});
  }
  std::string text = opened(record, "findings");
  append_list(text, document.findings.size(), [&](std::size_t i) {
    const Finding& finding = document.findings[i];
    text += compact({{"level", name_of(finding.level)},
                     {"rule", finding.rule},
                     {"label", inputs[finding.input].label},
                     {"subject", finding.subject},
                     {"text", finding.text},
                     {"evidence", json_of(finding.evidence)}});
  });
  return text + "\n}\n";
}

std::string chart_data(const Document& document) {
  Json data{{"failure", fmt::format("#{:06x}", failure_colour)}, {"charts", Json::array()}};
  for (int i = 0; i < 256; ++i) data["palette"].push_back(viridis(i / 255.0));
  for (const Chart* chart : document.charts()) {
    data["charts"].push_back(std::visit([](const auto& content) { return json_of(content); }, chart->content));
  }
  return compact(data);
}

std::string public_record(const Input& input, std::set<std::string>& withheld) {
  const Json record = Sieve(withheld).record(*input.source.rest, input.kind);
  const std::vector<Run>& runs = input.source.runs;
  if (record.empty() || (runs.empty() && input.kind != "bench" && input.kind != "import")) return text_of(record);
  std::string text = opened(record, "runs");
  append_list(text, runs.size(), [&](std::size_t i) {
    const Run& run = runs[i];
    text += compact({{"test", or_null(run.test)},
                     {"library", run.library},
                     {"ranks", or_null(run.ranks)},
                     {"settings", json_of(run.settings)},
                     {"warnings", run.warnings}});
    text.back() = ',';
    text += "\"rows\":";
    const Table& rows = run.rows;
    Json cells = Json::object();
    append_list(text, rows.size(), [&](std::size_t row) {
      for (std::size_t k = 0; k < rows.keys.size(); ++k)
        cells[rows.keys[k]] = json_of(rows.cells[row * rows.keys.size() + k]);
      text += compact(cells);
    });
    text += '}';
  });
  return text + "\n}\n";
}

}  // namespace exastep::report
