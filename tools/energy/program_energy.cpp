#include "tools/energy/program_energy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <set>

#include "app/meter/nvml.hpp"
#include "app/record/json.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "mpi/file_gather.hpp"

namespace exastep {
namespace {

/// Every rank meters all that it sees, since a batch system may show each rank another GPU.
std::vector<Gauge> all_gauges() {
  std::vector<Gauge> gauges;
  for (const std::string& bus : nvml_buses()) gauges.push_back(gpu_gauge(bus));
  for (Gauge& gauge : cpu_gauges()) gauges.push_back(std::move(gauge));
  return gauges;
}

Json meter_json(const HostReading& reading) {
  const Metered& metered = reading.metered;
  Json json{{"host", reading.host},
            {"name", metered.name},
            {"place", metered.place},
            {"readable", metered.is_readable},
            {"seconds", metered.seconds}};
  json.update(JobEnergy{metered.energy, metered.source});
  json["mean_watts"] = metered.mean_watts();
  EXASTEP_ADD_MEMBERS(json, metered, peak_watts, sensor_watts, clock_mhz, throttling);
  return json;
}

HostReading host_reading_of(const Json& json) {
  const auto number = [&](const char* key) { return json[key].get<std::optional<double>>(); };
  const auto text = [&](const char* key) { return json[key].get<std::optional<std::string>>(); };
  const Energy energy{number("joules"), number("joules_uncertainty"), text("joules_reason").value_or("")};
  return {json["host"],
          {json["joules_source"], json["name"], json["place"], energy, json["readable"], json["seconds"],
           number("peak_watts"), number("clock_mhz"), number("sensor_watts"), text("throttling")}};
}

/// Of ranks that read one gauge, the one that ran longest counts.
void add_letter(const std::string& letter, std::map<std::tuple<std::string, std::string, std::string>, Metered>& gauges,
                ProgramEnergy& result) {
  const Json json = Json::parse(letter);
  result.seconds = std::max(result.seconds, json["seconds"].get<double>());
  for (const Json& each : json["meters"]) {
    const HostReading reading = host_reading_of(each);
    const Metered& metered = reading.metered;
    Metered& kept = gauges[{reading.host, metered.source, metered.place}];
    if (metered.seconds >= kept.seconds) kept = metered;
  }
}

void check_sensors(const HostReading& reading, std::vector<std::string>& warnings) {
  constexpr double settled_seconds = 2;
  constexpr double tolerance = 0.2;
  const Metered& metered = reading.metered;
  if (metered.seconds < settled_seconds || !metered.energy.joules || !metered.sensor_watts) return;
  const double sensed = *metered.sensor_watts * metered.seconds;
  if (std::abs(sensed - *metered.energy.joules) <= tolerance * sensed + *metered.energy.uncertainty) return;
  warnings.push_back(
      fmt::format("{} {} on {}: its counter gives {:.4g} J, but its power readings {:.4g} J; trust neither",
                  metered.name, metered.place, reading.host, *metered.energy.joules, sensed));
}

/// A gauge that the user may not read is left out. One that could be read but gave no figure leaves the total unknown.
Energy total_of(const std::vector<HostReading>& readings) {
  std::optional<Energy> total;
  for (const auto& [host, metered] : readings) {
    if (metered.is_readable) total = total.value_or(Energy{0, 0}) += metered.energy;
  }
  if (total) return *total;
  if (!readings.empty()) return readings.front().metered.energy;
  return {.reason = "no meter was found: NVML shows no GPU, and /sys/class/powercap no CPU package"};
}

}  // namespace

ProgramEnergy meter_program(const std::vector<std::string>& words, const std::vector<std::string>& command) {
  const FileGather ranks_files(command);
  Meter meter(all_gauges(), Meter::Watch::telemetry);
  meter.begin();
  const double start = seconds_now();
  ProgramEnergy result;
  result.ending = run_to_end({words});
  meter.end();
  Json letter{{"seconds", seconds_now() - start}, {"meters", Json::array()}};
  for (const Metered& metered : meter.finish()) letter["meters"].push_back(meter_json({host_name(), metered}));

  const auto letters = ranks_files.gather(text_of(letter), result.ending.status != 0);
  result.ranks = this_launch().size;
  std::map<std::tuple<std::string, std::string, std::string>, Metered> gauges;
  std::size_t missing = 0;
  for (const auto& each : letters) {
    if (each) add_letter(*each, gauges, result);
    missing += each ? 0 : 1;
  }
  for (const auto& [key, metered] : gauges) {
    check_sensors(result.readings.emplace_back(HostReading{std::get<0>(key), metered}), result.warnings);
  }
  result.total = total_of(result.readings);
  if (missing > 0) {
    result.total = {.reason = fmt::format("{} did not report; start the job in a folder that all its machines share",
                                          counted(missing, "rank"))};
  }
  return result;
}

std::string to_json(const ProgramEnergy& energy, const Machine& machine, const std::vector<std::string>& command) {
  Json json = record_head("energy", command, machine);
  json["machine"]["ranks"] = energy.ranks;
  std::set<std::string> sources;
  Json meters = Json::array();
  for (const HostReading& reading : energy.readings) {
    const Metered& metered = reading.metered;
    meters.push_back(meter_json(reading));
    if (metered.is_readable) sources.insert(metered.source);
    if (metered.source == "nvml") json["machine"]["gpu"] = metered.name;
  }
  json.update({{"status", energy.ending.status}, {"seconds", energy.seconds}});
  json.update(JobEnergy{energy.total, fmt::format("{}", fmt::join(sources, " "))});
  json.update({{"meters", meters}, {"warnings", energy.warnings}});
  return text_of(json);
}

}  // namespace exastep
