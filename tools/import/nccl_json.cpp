#include <array>

#include "app/record/json.hpp"
#include "tools/import/json_source.hpp"
#include "tools/import/logs/nccl_run.hpp"
#include "tools/import/logs/row_scan.hpp"
#include "tools/import/logs/run_reader.hpp"
#include "tools/import/logs/words.hpp"

namespace exastep::logs {
namespace {

using KeyPair = std::pair<const char*, const char*>;

constexpr std::array<KeyPair, 5> config_keys{{{"nthreads", "threads"},
                                              {"ngpus", "gpus_per_thread"},
                                              {"iterations", "iterations"},
                                              {"aggregated_iterations", "aggregated_iterations"},
                                              {"graph", "graph_launches"}}};

constexpr std::array<KeyPair, 4> iteration_keys{
    {{"min_us", "min_time_us"}, {"max_us", "max_time_us"}, {"p99_us", "p99_time_us"}, {"cv_pct", "cv_percent"}}};

/// Null if it is missing, or if `object` is none.
const Json& member(const Json& object, std::string_view key) {
  static const Json missing;
  if (!object.is_object()) return missing;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
    if (name == key) return value;
  }
  return missing;
}

/// `root` is a text with blanks before it.
std::optional<std::int64_t> whole_of(const Json& json) {
  if (json.is_string()) return leading_whole(trimmed(json.get_ref<const std::string&>()));
  const Value value = value_from(json);
  return std::holds_alternative<std::int64_t>(value) ? std::optional(std::get<std::int64_t>(value)) : std::nullopt;
}

Value whole_value(const Json& json) {
  const std::optional<std::int64_t> whole = whole_of(json);
  return whole ? Value(*whole) : Value();
}

/// What is not a number is the text "nan".
Value real_value(const Json& json) { return json.is_number() ? Value(json.get<double>()) : Value(); }

std::vector<std::string> keys_of_rows(bool per_iteration) {
  std::vector<std::string> keys{"bytes", "count", "type", "redop", "root"};
  for (const std::string half : {"", "in_place_"}) {
    for (const char* key : {"time_us", "algbw_gb_s", "busbw_gb_s", "wrong"}) keys.push_back(half + key);
    if (!per_iteration) continue;
    for (const auto& [theirs, ours] : iteration_keys) keys.push_back(half + ours);
  }
  keys.emplace_back("valid");
  return keys;
}

void add_row(const Json& result, bool per_iteration, Run& run) {
  std::vector<Value>& cells = run.rows.cells;
  cells.insert(cells.end(), {whole_value(member(result, "size")), whole_value(member(result, "count")),
                             value_from(member(result, "type")), value_from(member(result, "redop")),
                             whole_value(member(result, "root"))});
  for (const auto& [name, statistics] :
       {KeyPair{"out_of_place", "out_of_place_per_iter"}, KeyPair{"in_place", "in_place_per_iter"}}) {
    const Json& half = member(result, name);
    const bool is_cpu_time = !member(half, "cpu_time").is_null();
    if (is_cpu_time) set(run.settings, "clock", "cpu");
    const Json& wrong = member(half, "nwrong");
    cells.insert(cells.end(),
                 {real_value(member(half, is_cpu_time ? "cpu_time" : "time")), real_value(member(half, "alg_bw")),
                  real_value(member(half, "bus_bw")), wrong.is_number() ? count_from(wrong.get<double>()) : Value()});
    if (!per_iteration) continue;
    for (const auto& [theirs, ours] : iteration_keys)
      cells.push_back(real_value(member(member(result, statistics), theirs)));
  }
  cells.emplace_back();
}

/// It lists one device for each process.
void read_config(const Json& config, Run& run) {
  for (const auto& [theirs, ours] : config_keys) {
    if (const auto count = whole_of(member(config, theirs))) set(run.settings, ours, *count);
  }
  const Json& devices = member(config, "devices");
  if (!devices.is_array() || devices.empty()) return;
  const auto count = [&](const char* key) {
    return std::clamp<std::int64_t>(whole_of(member(config, key)).value_or(1), 1, 65536);
  };
  auto ranks = static_cast<std::int64_t>(devices.size());
  if (devices.size() == 1 || whole_of(member(devices[1], "rank")) != 1) ranks *= count("nthreads") * count("ngpus");
  run.ranks = ranks;
  if (const Json& gpu = member(devices[0], "device_info"); gpu.is_string()) {
    set(run.settings, "gpu", value_from(gpu));
    if (gpu.get_ref<const std::string&>().starts_with("AMD ")) run.library = "rccl";
  }
}

NcclReport report_of(const Json& document) {
  NcclReport report;
  report.has_sweep_line = true;
  report.largest_bytes = whole_of(member(member(document, "config"), "maximum_bytes"));
  report.step_factor = whole_of(member(member(document, "config"), "step_factor"));
  report.out_of_bounds = whole_of(member(member(document, "out_of_bounds"), "count"));
  // The second is how it was spelt until 2026.
  for (const char* key : {"average_bus_bandwidth", "average_bus_bandwidith"}) {
    const Json& okay = member(member(document, key), "okay");
    report.missed_bandwidth = report.missed_bandwidth || okay == "false" || okay == false;
  }
  for (const Json& error : member(document, "errors")) {
    report.has_error = report.has_error || (error.is_string() && !error.get_ref<const std::string&>().empty());
  }
  return report;
}

/// Only known keys, and of the arguments only the program's name: the others may hold paths.
std::string publishable_of(const Json& document, const Run& run) {
  std::string text = "{\"args\": " + (run.test ? Json::array({*run.test + "_perf"}) : Json::array()).dump();
  for (const char* key : {"version", "start_time", "nccl_version", "config", "results", "out_of_bounds",
                          "average_bus_bandwidth", "average_bus_bandwidith", "end_time"}) {
    const Json& value = member(document, key);
    if (!value.is_null()) text.append(",\n \"").append(key).append("\": ").append(value.dump());
  }
  return text + "}\n";
}

}  // namespace

void read_nccl_json(const Json& document, Source& source) {
  Run run;
  run.library = "nccl";
  const Json& arguments = member(document, "args");
  if (arguments.is_array() && !arguments.empty() && arguments[0].is_string()) {
    run.test = nccl_test_of(arguments[0].get_ref<const std::string&>());
  }
  read_config(member(document, "config"), run);
  set(run.settings, "tool", run.library + "-tests");

  const Json& results = member(document, "results");
  const bool per_iteration = std::any_of(results.begin(), results.end(), [](const Json& result) {
    return member(result, "in_place_per_iter").is_object();
  });
  run.rows.keys = keys_of_rows(per_iteration);
  for (const Json& result : results) {
    // `nwrong` comes last, so a result without it was cut off.
    if (member(result, "in_place").contains("nwrong") || (&result != &results.back() && result.contains("size"))) {
      add_row(result, per_iteration, run);
    }
  }
  conclude_nccl_run(report_of(document), run);
  source.publishable = publishable_of(document, run);
  source.runs.push_back(std::move(run));
}

}  // namespace exastep::logs
