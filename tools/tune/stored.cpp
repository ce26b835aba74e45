#include "tools/tune/stored.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/file_text.hpp"
#include "base/text.hpp"
#include "tools/tune/lenient_json.hpp"
#include "tools/tune/units.hpp"

namespace exastep::tune {
namespace {

/// Old caches give a failure this time.
constexpr double failed_time = 1e20;

/// One of exastep's figures, and its names in Kernel Tuner and KTT, the most trusted first.
struct KnownFigure {
  const char* own;
  Quantity quantity;
  const char* units;  ///< For a message.
  std::vector<std::string> names;
};

const std::vector<KnownFigure>& known_figures() {
  static const std::vector<KnownFigure> figures{
      {time_ms, Quantity::time, "s, ms, us or ns", {"time", "Time", "TIME", "TotalDuration"}},
      {energy_j,
       Quantity::energy,
       "J, mJ or uJ",
       {"energy", "ps_energy", "nvml_energy", "pmt_energy", "energy_consumption"}},
      {power_w, Quantity::power, "W or mW", {"power", "ps_power", "nvml_power", "power_usage"}},
      {clock_mhz, Quantity::frequency, "Hz, MHz or GHz", {"pwr_core_freq", "core_freq", "f", "sm_frequency"}}};
  return figures;
}

const KnownFigure* known_figure(const std::string& name) {
  const auto has_name = [&](const KnownFigure& each) { return std::ranges::count(each.names, name) > 0; };
  const auto found = std::ranges::find_if(known_figures(), has_name);
  return found == known_figures().end() ? nullptr : &*found;
}

std::optional<Verdict> failure_in(const Value& value) {
  static const std::map<Value, Verdict> failures{{"InvalidConfig", Verdict::constraints},
                                                 {"CompilationFailedConfig", Verdict::compile},
                                                 {"RuntimeFailedConfig", Verdict::runtime},
                                                 {"ErrorConfig", Verdict::runtime}};
  const auto found = failures.find(value);
  return found == failures.end() ? std::nullopt : std::optional(found->second);
}

/// Nothing for an empty text.
std::optional<std::string> text_in(const JsonView& json) { return json.text() == "" ? std::nullopt : json.text(); }

/// One number needs no brackets.
std::vector<double> numbers_in(const JsonView& list) {
  std::vector<double> numbers;
  for (const Json& item : list.json()) {
    if (item.is_number()) numbers.push_back(item);
  }
  return numbers;
}

std::optional<double> mean_of(const std::vector<double>& numbers) {
  if (numbers.empty()) return std::nullopt;
  return std::reduce(numbers.begin(), numbers.end()) / static_cast<double>(numbers.size());
}

/// Takes each entry as it is parsed, so that the file is never a tree, and one that is cut off keeps its whole entries.
class ResultsReader {
 public:
  explicit ResultsReader(std::string file) : file_(std::move(file)) {}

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
    const JsonView head(&head_);
    stored_.device = text_in(head_.contains("device_name") ? head["device_name"] : head["metadata"]["device"]);
    stored_.kernel = text_in(head_.contains("kernel_name") ? head["kernel_name"] : head["metadata"]["kernel"]);
    list_parameters();
    const std::optional<double> time_unit = file_time_unit();
    for (Entry& entry : entries_) add(entry, time_unit);
    return std::move(stored_);
  }

 private:
  struct Entry {
    Facts configuration;  ///< In a cache, which of these are parameters shows only in the header.
    Result result;
    /// In milliseconds: the unit of its time measurement, if that states one. The measurement is then converted.
    std::optional<double> time_unit;
  };

  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(fmt::format("{}: {}", file_, cause)); }

  bool keeps(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    const bool is_whole = event == Event::value || event == Event::object_end || event == Event::array_end;
    if (depth == 1 && event == Event::key) section_ = parsed;
    const bool has_entries = section_ == "cache" || section_ == "results";
    if (depth == 1 && is_whole && !has_entries) head_[section_] = parsed;
    if (depth != 2 || event != Event::object_end || !has_entries) return true;
    entries_.push_back(section_ == "cache" ? cache_entry(JsonView(&parsed)) : t4_entry(JsonView(&parsed)));
    return false;
  }

  [[nodiscard]] Entry cache_entry(const JsonView& json) const {
    if (const auto time = json["time"].text(); time && std::isdigit(static_cast<unsigned char>((*time)[0])) != 0)
      refuse(fmt::format("the time {} is text; write numbers without quotes", json["time"].json().dump()));
    Entry entry{json.facts(true), {.times_ms = numbers_in(json["times"])}, {}};
    for (const auto& [key, value] : entry.configuration) {
      if (const auto failure = failure_in(value)) entry.result.verdict = *failure;
      if (number_of(value) && !key.ends_with("_time")) entry.result.figures[key] = *number_of(value);
    }
    return entry;
  }

  Entry t4_entry(const JsonView& json) {
    Entry entry{{}, {.times_ms = numbers_in(json["times"]["runtimes"])}, {}};
    for (const auto& [name, value] : json["configuration"].json().items())
      entry.configuration.emplace_back(name, JsonView(&value).value());
    Verdict& verdict = entry.result.verdict = verdict_named(text_in(json["invalidity"]).value_or("correct"));
    if (verdict == Verdict::correct && json["correctness"].number() == 0) verdict = Verdict::correctness;
    const Json& objectives = json["objectives"].json();
    for (const Json& each : json["measurements"].json()) {
      const JsonView measurement(&each);
      const std::string name = measurement["name"].text().value_or("");
      if (verdict == Verdict::correct) verdict = failure_in(measurement["value"].value()).value_or(verdict);
      if (const auto number = mean_of(numbers_in(measurement["value"]))) {
        add_measurement(name, *number, text_in(measurement["unit"]),
                        objectives.size() == 1 && objectives.front() == name, entry);
      }
    }
    return entry;
  }

  void add_measurement(const std::string& name, double value, const std::optional<std::string>& unit, bool is_objective,
                       Entry& entry) {
    std::map<std::string, double>& figures = entry.result.figures;
    const KnownFigure* known = known_figure(name);
    if (known != nullptr) {
      const bool is_time = known->quantity == Quantity::time;
      const double size = unit ? size_of(*unit, *known) : 1;
      figures[is_time ? "time" : name] = value * size;
      if (is_time) entry.time_unit = unit ? std::optional(size) : std::nullopt;
      return;
    }
    figures[name] = value * factor_of_other(name, unit.value_or(""));
    // T4 prescribes no name for the time, so an objective in a unit of time stands in for it.
    const std::optional<Unit> stated = unit_named(unit.value_or(""));
    if (!is_objective || !stated || stated->quantity != Quantity::time || figures.contains("time")) return;
    figures["time"] = value * stated->size;
    entry.time_unit = stated->size;
  }

  [[nodiscard]] double size_of(const std::string& unit, const KnownFigure& figure) const {
    const std::optional<Unit> found = unit_named(unit);
    if (found && found->quantity == figure.quantity) return found->size;
    refuse(fmt::format("the unit '{}' cannot be converted for {}; give {}", unit, figure.own, figure.units));
  }

  /// Energies and powers come in J and W. Times and frequencies keep the unit that their name first had.
  double factor_of_other(const std::string& name, const std::string& unit) {
    const std::optional<Unit> found = unit_named(unit);
    if (!found) return 1;
    if (found->quantity == Quantity::energy || found->quantity == Quantity::power) return found->size;
    return found->size / first_units_.try_emplace(name, found->size).first->second;
  }

  /// In milliseconds: the unit of the times that state none.
  [[nodiscard]] std::optional<double> file_time_unit() const {
    const auto unit = text_in(JsonView(&head_)["metadata"]["timeunit"]);
    return unit ? std::optional(size_of(*unit, known_figures().front())) : std::nullopt;
  }

  void list_parameters() {
    Parameters& parameters = stored_.parameters;
    const Json& keys = JsonView(&head_)["tune_params_keys"].json();
    for (const Json& key : keys) parameters.push_back({JsonView(&key).text().value_or(""), {}});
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

  void add(Entry& entry, std::optional<double> time_unit) {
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
    const double scale = time_unit.value_or(entry.time_unit.value_or(1));
    for (double& time : result.times_ms) time *= scale;
    if (!entry.time_unit && result.figures.contains("time")) result.figures["time"] *= scale;
    for (const KnownFigure& known : known_figures()) {
      for (const std::string& name : known.names) {
        if (const auto found = result.figures.extract(name)) result.figures.try_emplace(known.own, found.mapped());
      }
    }
    complete(result);
    stored_.evaluations.push_back({std::move(config), std::move(result)});
  }

  static void complete(Result& result) {
    if (const auto mean = mean_of(result.times_ms)) result.figures.try_emplace(time_ms, *mean);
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
  std::map<std::string, double> first_units_;
  std::vector<std::map<Value, int>> positions_;
  StoredResults stored_;
};

}  // namespace

std::string own_name_of(const std::string& figure) {
  const KnownFigure* known = known_figure(figure);
  return known != nullptr ? known->own : figure;
}

StoredResults parse_stored(std::string text, const std::string& file) {
  return ResultsReader(file).read(plain_json(std::move(text), file));
}

StoredResults read_stored(const std::filesystem::path& path) { return parse_stored(read_bytes(path), path.string()); }

}  // namespace exastep::tune
