#include "app/meter/job_meter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>
#include <sstream>

#include "app/meter/nvml.hpp"

namespace exastep {
namespace {

std::vector<Gauge> gauges_of(const std::vector<std::string>& gpus, bool with_cpus) {
  std::vector<Gauge> gauges;
  if (with_cpus) gauges = cpu_gauges();
  for (const std::string& bus : std::set(gpus.begin(), gpus.end())) gauges.push_back(gpu_gauge(bus));
  return gauges;
}

/// Unlike a PCI address, it differs between machines.
std::string uuid_of(const std::string& gpu) { return GpuSensors(gpu).uuid().value_or(gpu); }

/// Collective. The UUIDs of those of this rank's GPUs that no lower rank uses.
std::set<std::string> first_used_here(const Communicator& group, const std::vector<std::string>& used) {
  std::set<std::string> first;
  for (const std::string& bus : used) first.insert(uuid_of(bus));
  const std::vector<std::string> all = group.gather_all(fmt::format("{}", fmt::join(first, " ")));
  for (int rank = 0; rank < group.rank(); ++rank) {
    std::istringstream words(all[rank]);
    for (std::string word; words >> word;) first.erase(word);
  }
  return first;
}

}  // namespace

JobMeter::JobMeter(Communicator group, const std::vector<std::string>& gpus, Meter::Watch watch)
    : group_(std::move(group)),
      leads_machine_(group_.same_machine().is_root()),
      meter_(gauges_of(gpus, leads_machine_), watch) {}

JobEnergy JobMeter::finish(const std::vector<std::string>& used) {
  const bool of_gpus = group_.any(!used.empty());
  const std::set<std::string> counted = of_gpus ? first_used_here(group_, used) : std::set<std::string>();
  const std::string source = of_gpus ? "nvml" : "rapl";
  Energy own{0, 0};
  std::size_t found = 0;
  for (const Metered& metered : meter_.finish()) {
    if (metered.source != source || (of_gpus && !counted.contains(uuid_of(metered.place)))) continue;
    own += metered.energy;
    ++found;
  }
  if (found < counted.size()) own = {.reason = gpu_gauge(*counted.begin()).if_silent};
  if (!of_gpus && leads_machine_ && found == 0) own = {.reason = "this machine shows no RAPL counter for its CPUs"};

  if (const auto reason = group_.first_of(own.joules ? std::nullopt : std::optional(own.reason))) {
    return {{.reason = *reason}, source};
  }
  std::array sums{*own.joules, *own.uncertainty};
  group_.reduce_all(sums, Reduce::sum);
  return {{sums[0], sums[1]}, source};
}

}  // namespace exastep
