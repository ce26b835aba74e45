#include "tools/profile/kernels/profile.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>

namespace exastep::profile::ncu {
namespace {

std::string name_and_shape(const KernelLaunch& launch) { return launch.name + '\n' + launch.grid + launch.block; }
std::string whole_name(const KernelLaunch& launch) { return launch.name; }

/// Without arguments, and without the namespaces that ncu drops only where all of an export's kernels share them.
std::string bare_name(const KernelLaunch& launch) {
  std::string name = launch.name;
  // "<unnamed>::" is a namespace, so only a bracket that follows a name opens arguments.
  for (std::size_t at = 1; at < name.size(); ++at) {
    if ((name[at] == '(' || name[at] == '<') && name[at - 1] != ' ' && name[at - 1] != ':') name.resize(at);
  }
  return name.substr(name.find_last_of(": ") + 1);
}

}  // namespace

void KernelProfile::add(const std::string& source, Export from) {
  std::map<std::string, std::vector<std::size_t>> alike;
  for (KernelLaunch& launch : from.launches) {
    alike[name_and_shape(launch)].push_back(launches.size());
    Diagnosis diagnosis = diagnose(launch);
    launches.push_back({std::move(launch), std::move(diagnosis), sources.size()});
  }
  for (auto& [key, places] : alike) {
    std::ranges::stable_sort(places, {}, [&](std::size_t place) { return known_or(launches[place].duration_ns(), 0); });
    launches[places[(places.size() - 1) / 2]].stands_for = places.size();
  }
  sources.push_back(source);
  warnings.insert(warnings.end(), from.warnings.begin(), from.warnings.end());
}

std::vector<std::size_t> KernelProfile::representatives() const {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches[i].stands_for > 0) places.push_back(i);
  }
  std::ranges::stable_sort(places, std::greater(), [&](std::size_t place) {
    return known_or(launches[place].duration_ns(), 0) * static_cast<double>(launches[place].stands_for);
  });
  return places;
}

std::vector<Change> changes_in(const KernelProfile& profile) {
  std::vector<Change> changes;
  std::vector<std::size_t> unpaired;
  for (const std::size_t place : profile.representatives()) {
    if (profile.launches[place].source == 0) {
      changes.push_back({place, std::nullopt});
    } else {
      unpaired.push_back(place);
    }
  }
  for (const auto key_of : {name_and_shape, whole_name, bare_name}) {
    std::map<std::string, std::deque<Change*>> waiting;
    for (Change& change : changes) {
      if (!change.after) waiting[key_of(profile.launches[*change.before].launch)].push_back(&change);
    }
    std::vector<std::size_t> left;
    for (const std::size_t place : unpaired) {
      std::deque<Change*>& candidates = waiting[key_of(profile.launches[place].launch)];
      if (candidates.empty()) {
        left.push_back(place);
      } else {
        candidates.front()->after = place;
        candidates.pop_front();
      }
    }
    unpaired = std::move(left);
  }
  const auto is_open = [](const Change& change) { return !change.after; };
  if (unpaired.size() == 1 && std::ranges::count_if(changes, is_open) == 1) {
    std::ranges::find_if(changes, is_open)->after = unpaired[0];
  } else {
    for (const std::size_t place : unpaired) changes.push_back({std::nullopt, place});
  }
  return changes;
}

std::vector<std::string> rules_only_in(const Diagnosis& one, const Diagnosis& other) {
  std::vector<std::string> rules;
  for (const Finding& finding : one.findings) {
    const bool fires = std::ranges::count(other.findings, finding.rule, &Finding::rule) > 0;
    if (!fires && std::ranges::count(other.unjudged, finding.rule) == 0) rules.push_back(finding.rule);
  }
  return rules;
}

std::vector<std::pair<const char*, double>> key_figures(const KernelLaunch& launch) {
  using enum Metric;
  const Counters counters(launch);
  return {{"sm_pct", launch[sm_pct]},
          {"dram_pct", launch[dram_pct]},
          {"l2_pct", launch[l2_pct]},
          {"l1_pct", 100 * counters.busy().l1},
          {"dram_bytes", counters.dram_bytes()},
          {"instructions", launch[instructions]},
          {"working_lanes", launch[working_lanes]},
          {"achieved_occupancy_pct", launch[achieved_occupancy_pct]},
          {"registers", launch[registers]},
          {"waves", counters.waves()}};
}

}  // namespace exastep::profile::ncu
