#include "tune/stored.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/file_text.hpp"
#include "tune/json_input.hpp"

namespace exastep::tune {
namespace {

/// Old caches give a failure this time.
constexpr double failed_time = 1e20;

/// Each of exastep's figures, and its names elsewhere, the most trusted first.
const std::vector<std::pair<const char*, std::vector<const char*>>>& foreign_names() {
  static const std::vector<std::pair<const char*, std::vector<const char*>>> names{
      {time_ms, {"time"}},
      {energy_j, {"energy", "ps_energy", "nvml_energy", "pmt_energy"}},
      {power_w, {"power", "ps_power", "nvml_power"}},
      {clock_mhz, {"pwr_core_freq", "core_freq", "f"}}};
  return names;
}

std::optional<Verdict> failure_in(const Json& value) {
  static const std::map<std::string, Verdict> failures{{"InvalidConfig", Verdict::constraints},
                                                       {"CompilationFailedConfig", Verdict::compile},
                                                       {"RuntimeFailedConfig", Verdict::runtime},
                                                       {"ErrorConfig", Verdict::runtime}};
  const auto found = value.is_string() ? failures.find(value) : failures.end();
  return found == failures.end() ? std::nullopt : std::optional(found->second);
}

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  return object.contains(key) ? object[key] : nothing;
}

std::optional<std::string> text_in(const Json& json) {
  return json.is_string() && !json.get_ref<const std::string&>().empty() ? std::optional(json.get<std::string>())
                                                                         : std::nullopt;
}

std::vector<double> numbers_in(const Json& list) {
  std::vector<double> numbers;
  for (const Json& item : list) {
    if (item.is_number()) numbers.push_back(item);
  }
  return numbers;
}

/// Takes each entry as it is parsed, so that the file is never a tree, and one that is cut off keeps its whole entries.
class Reader {
 public:
  explicit Reader(std::string file) : file_(std::move(file)) {}

  StoredResults read(const std::string& text) {
    try {
      const auto take = [this](int depth, Json::parse_event_t event, Json& parsed) {
        return keeps(depth, event, parsed);
      };
      const Json rest = Json::parse(text, take);
    } catch (const Json::parse_error& failure) {
      const bool at_end = text.find_first_not_of(std::string_view(" \t\r\n}\0", 6), failure.byte) == std::string::npos;
      if (!at_end) refuse_json(failure, file_);
      stored_.warnings.push_back(
          fmt::format("{} is unclosed or cut off; its {} whole entries are used", file_, entries_.size()));
    } catch (const Json::exception& failure) {
      refuse_json(failure, file_);
    }
    if (entries_.empty())
      refuse(R"(it has no entry under "cache" or "results"; name a Kernel Tuner cache or a T4 file)");
    const Json& metadata = member(head_, "metadata");
    stored_.device = text_in(head_.contains("device_name") ? head_["device_name"] : member(metadata, "device"));
    stored_.kernel = text_in(head_.contains("kernel_name") ? head_["kernel_name"] : member(metadata, "kernel"));
    list_parameters();
    for (Entry& entry : entries_) add(entry);
    return std::move(stored_);
  }

 private:
  struct Entry {
    Facts configuration;  ///< In a cache, which of these are parameters shows only in the header.
    Result result;
  };

  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(fmt::format("{}: {}", file_, cause)); }

  bool keeps(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    const bool is_whole = event == Event::value || event == Event::object_end || event == Event::array_end;
    if (depth == 1 && event == Event::key) section_ = parsed;
    const bool has_entries = section_ == "cache" || section_ == "results";
    if (depth == 1 && is_whole && !has_entries) head_[section_] = parsed;
    if (depth != 2 || event != Event::object_end || !has_entries) return true;
    entries_.push_back(section_ == "cache" ? cache_entry(parsed) : t4_entry(parsed));
    return false;
  }

  [[nodiscard]] Entry cache_entry(const Json& json) const {
    if (const Json& time = member(json, "time");
        time.is_string() && std::isdigit(static_cast<unsigned char>(time.get<std::string>()[0])) != 0) {
      refuse(fmt::format("the time {} is text; write numbers without quotes", time.dump()));
    }
    Entry entry;
    for (const auto& [key, value] : json.items()) {
      if (const auto failure = failure_in(value)) entry.result.verdict = *failure;
      if (value.is_primitive()) entry.configuration.emplace_back(key, value_in(value));
      if (value.is_number() && !key.ends_with("_time")) entry.result.figures[key] = value;
    }
    entry.result.times_ms = numbers_in(member(json, "times"));
    return entry;
  }

  [[nodiscard]] Entry t4_entry(const Json& json) const {
    Entry entry{facts_in(member(json, "configuration")), {}};
    entry.result.verdict =
        verdict_named(text_in(member(json, "invalidity")).value_or("correct")).value_or(Verdict::runtime);
    if (entry.result.verdict == Verdict::correct && member(json, "correctness") == 0)
      entry.result.verdict = Verdict::correctness;
    for (const Json& measurement : member(json, "measurements")) {
      const std::string name = text_in(member(measurement, "name")).value_or("");
      const Json& value = member(measurement, "value");
      if (entry.result.verdict == Verdict::correct) entry.result.verdict = failure_in(value).value_or(Verdict::correct);
      if (!value.is_number()) continue;
      const auto unit = text_in(member(measurement, "unit"));
      if (unit && lower_case(name) == "time") {
        entry.result.figures[time_ms] = value.get<double>() * milliseconds_in(*unit);
      } else {
        entry.result.figures[name] = value.get<double>() * (unit == "mJ" || unit == "mW" ? 1e-3 : 1);
      }
    }
    entry.result.times_ms = numbers_in(member(member(json, "times"), "runtimes"));
    return entry;
  }

  [[nodiscard]] double milliseconds_in(const std::string& unit) const {
    // Public files also spell it "miliseconds".
    for (const auto& [lead, short_name, size] :
         {std::tuple{"mil", "ms", 1.0}, {"mic", "us", 1e-3}, {"nano", "ns", 1e-6}, {"sec", "s", 1e3}}) {
      if (lower_case(unit).starts_with(lead) || unit == short_name) return size;
    }
    refuse(fmt::format("the time unit '{}' is unknown; give s, ms, us or ns", unit));
  }

  void list_parameters() {
    Parameters& parameters = stored_.parameters;
    const Json& keys = member(head_, "tune_params_keys");
    for (const Json& key : keys) parameters.push_back({text_in(key).value_or(""), {}});
    if (keys.is_null() && !head_.contains("tune_params")) {
      for (const auto& [name, value] : entries_.front().configuration) parameters.push_back({name, {}});
    } else if (keys.is_null()) {
      for (const auto& [name, values] : head_["tune_params"].items()) parameters.push_back({name, {}});
    }
    if (parameters.empty() || parameters.size() > most_parameters) {
      refuse(fmt::format("it has {} parameters; from 1 to {} are needed", parameters.size(), most_parameters));
    }
    positions_.resize(parameters.size());
  }

  void add(Entry& entry) {
    Config config;
    Result& result = entry.result;
    for (auto& [name, values] : stored_.parameters) {
      const Value& value = value_of(entry.configuration, name);
      if (value == Value()) refuse(fmt::format("entry {} has no value for {}", stored_.evaluations.size() + 1, name));
      const auto [position, is_new] = positions_[config.size()].try_emplace(value, values.size());
      if (is_new) values.push_back(value);
      config.push_back(position->second);
      result.figures.erase(name);
    }
    const double scale = milliseconds_in(text_in(member(member(head_, "metadata"), "timeunit")).value_or("ms"));
    for (double& time : result.times_ms) time *= scale;
    if (result.figures.contains("time")) result.figures["time"] *= scale;
    for (const auto& [own, others] : foreign_names()) {
      for (const char* other : others) {
        if (const auto found = result.figures.extract(other)) result.figures.try_emplace(own, found.mapped());
      }
    }
    complete(result);
    stored_.evaluations.push_back({std::move(config), std::move(result)});
  }

  static void complete(Result& result) {
    const std::vector<double>& times = result.times_ms;
    if (!times.empty())
      result.figures.try_emplace(time_ms, std::reduce(times.begin(), times.end()) / static_cast<double>(times.size()));
    const auto time = result.figure(time_ms);
    if (result.verdict == Verdict::correct && !(time > 0 && time < failed_time)) result.verdict = Verdict::runtime;
    if (result.verdict != Verdict::correct) {
      result = {result.verdict};
      return;
    }
    // Meters that saw nothing have written 0.
    std::erase_if(result.figures, [](const auto& each) {
      return (each.first == energy_j || each.first == power_w) && each.second <= 0;
    });
    if (const auto power = result.figure(power_w)) result.figures.try_emplace(energy_j, *power * *time / 1e3);
  }

  std::string file_;
  std::string section_;
  Json head_ = Json::object();
  std::vector<Entry> entries_;
  std::vector<std::map<Value, int>> positions_;
  StoredResults stored_;
};

}  // namespace

StoredResults parse_stored(std::string text, const std::string& file) {
  return Reader(file).read(plain_json(std::move(text), file));
}

StoredResults read_stored(const std::filesystem::path& path) {
  return parse_stored(logs::read_bytes(path), path.string());
}

}  // namespace exastep::tune
