#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/file_text.hpp"
#include "tools/tune/clock_sweep.hpp"
#include "tools/tune/lenient_json.hpp"
#include "tools/tune/stored.hpp"

namespace exastep::clocks {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds them by the type's namespace.
void to_json(Json& json, const SweepPoint& point) {
  EXASTEP_ADD_MEMBERS(json, point, clock_mhz, asked_mhz, power_w, time_ms);
  json["energy_j"] = point.energy_j();
}

void from_json(const Json& json, SweepPoint& point) {
  point = {json.at("clock_mhz"), json.at("power_w")};
  json.at("time_ms").get_to(point.time_ms);
  json.at("asked_mhz").get_to(point.asked_mhz);
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace exastep::clocks

namespace exastep::tune {
namespace {

ClockSweep sweep_in_record(const Json& record, const std::string& file) {
  try {
    if (record.at("kind") != "clocks")
      throw InputError(file + ": this record holds no sweep; name one of exastep clocks");
    return {record.at("device").get<std::optional<std::string>>(), record.at("points"), {}};
  } catch (const Json::exception& failure) {
    refuse_json(failure, file);
  }
}

ClockSweep sweep_in_results(const StoredResults& stored, const std::string& file) {
  ClockSweep sweep{stored.device, {}, stored.warnings};
  const Space space(stored.parameters, std::vector<Config>());
  std::set<Facts> variants;
  bool is_observed = true;
  for (const auto& [config, result] : stored.evaluations) {
    Facts values = space.values_of(config);
    const auto asked = number_of(value_of(values, clock_parameter));
    const auto clock = result.figure(clock_mhz) ? result.figure(clock_mhz) : asked;
    const auto time = result.figure(time_ms);
    auto power = result.figure(power_w);
    if (const auto energy = result.figure(energy_j); energy && !power) power = 1e3 * *energy / *time;
    if (!clock || !power) continue;
    is_observed = is_observed && result.figure(clock_mhz);
    sweep.points.push_back({*clock, *power, time, asked});
    std::erase_if(values, [](const auto& each) { return is_setting(each.first); });
    variants.insert(values);
  }
  if (sweep.points.empty())
    throw InputError(file + ": no entry has both a clock and a power; measure with exastep clocks --sweep");
  if (variants.size() > 1) {
    throw InputError(
        fmt::format("{}: it holds {} variants of the kernel, whose powers do not compare; give a sweep of one", file,
                    variants.size()));
  }
  if (!is_observed)
    sweep.warnings.push_back(file + " has only the clocks that were asked for, and the GPU may have run slower");
  return sweep;
}

ClockSweep read_one(const std::string& file) {
  const std::string text = plain_json(read_bytes(file), file);
  const bool is_record = text.find("\"exastep.result/") != std::string::npos;
  if (is_record && text.find(fmt::format("\"{}\"", record_schema)) == std::string::npos) {
    throw InputError(file + ": a later release wrote this record; update exastep");
  }
  return is_record ? sweep_in_record(parse_json(text, file), file) : sweep_in_results(parse_stored(text, file), file);
}

}  // namespace

ClockSweep read_sweep(const std::vector<std::filesystem::path>& files) {
  constexpr double highest_mhz = 20'000;
  ClockSweep whole;
  for (const std::filesystem::path& file : files) {
    const ClockSweep part = read_one(file);
    if (whole.device && part.device && whole.device != part.device) {
      throw InputError(fmt::format("{}: this is of {}, but an earlier file of {}; fit one kind of GPU at a time",
                                   file.string(), *part.device, *whole.device));
    }
    for (const clocks::SweepPoint& point : part.points) {
      if (point.clock_mhz > 0 && point.clock_mhz < highest_mhz && point.power_w > 0) continue;
      throw InputError(fmt::format("{}: {} W at {} MHz cannot be; give watts and megahertz", file.string(),
                                   point.power_w, point.clock_mhz));
    }
    if (part.device) whole.device = part.device;
    whole.points.insert(whole.points.end(), part.points.begin(), part.points.end());
    whole.warnings.insert(whole.warnings.end(), part.warnings.begin(), part.warnings.end());
  }
  std::stable_sort(whole.points.begin(), whole.points.end(),
                   [](const auto& one, const auto& other) { return one.clock_mhz < other.clock_mhz; });
  return whole;
}

std::string to_json(const ClockSweep& sweep, const std::optional<clocks::Fit>& fit, const Machine& machine,
                    const std::vector<std::string>& command) {
  Json json = record_head("clocks", command, machine);
  json.update({{"device", sweep.device},
               {"ridge_mhz", nullptr},
               {"range_mhz", nullptr},
               {"range_w", nullptr},
               {"least_energy", nullptr},
               {"model", nullptr},
               {"warnings", sweep.warnings},
               {"points", sweep.points}});
  if (!fit) return text_of(json);
  const clocks::PowerModel& model = fit->model;
  json.update({{"ridge_mhz", model.ridge_mhz},
               {"range_mhz", fit->range_mhz},
               {"range_w", {model.watts_at(fit->range_mhz[0]), model.watts_at(fit->range_mhz[1])}},
               {"least_energy", fit->least_energy}});
  EXASTEP_ADD_MEMBERS(json["model"], model, idle_w, watts_per_mhz, rise_per_mhz, cap_w);
  json["model"]["rms_error_w"] = fit->rms_error_w;
  for (const std::string& warning : fit->warnings) json["warnings"].push_back(warning);
  return text_of(json);
}

}  // namespace exastep::tune
