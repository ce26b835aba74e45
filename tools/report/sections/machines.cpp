#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/report/privacy.hpp"
#include "tools/report/sections/sections.hpp"

namespace exastep::report {
namespace {

constexpr std::size_t most_machines = 12;

/// The values that a key takes in a list of objects.
std::string variety(JsonView list, const char* key) {
  std::set<std::string> values;
  for (const JsonView& item : list.items()) values.insert(cell(item, key));
  values.erase("");
  return listed({values.begin(), values.end()}, 6);
}

Facts facts_of(const Input& input) {
  const JsonView record = input.record();
  const JsonView route = record["route"];
  Facts facts;
  for (const char* key : {"cpu", "gpu", "driver", "mpi", "ranks", "container"})
    facts.emplace_back(key, record["machine"][key].value());
  facts.emplace_back("container digest", input.container_digest.value_or(""));
  facts.emplace_back("exastep", record["version"].value());
  for (const char* key : {"host", "cores", "gpu", "pcie", "nvlinks"}) {
    facts.emplace_back(fmt::format("ranks' {}", key), variety(route["ranks"], key));
  }
  facts.emplace_back("links between GPUs", variety(route["links"], "link"));
  for (const auto& [key, value] : route["mpi"].facts()) {
    if (is_public_key(key)) facts.emplace_back("mpi " + key, value);
  }
  for (const auto& [name, value] : route["variables"].facts()) {
    if (is_tuning_variable(name)) facts.emplace_back(name, value);
  }
  return facts;
}

}  // namespace

Section machines_section(const Inputs& inputs, Document& /*document*/) {
  Section section{"Machines"};
  std::vector<const Input*> known;
  std::vector<std::string> unknown;
  for (const Input& input : inputs) {
    if (input.is_first_hand()) {
      known.push_back(&input);
    } else {
      unknown.push_back(input.label);
    }
  }
  if (!unknown.empty()) section.notes.push_back("Logs do not describe their machine: " + listed(unknown, 8) + ".");
  if (known.size() > most_machines) {
    section.notes.push_back(fmt::format("The first {} of {} records are compared.", most_machines, known.size()));
    known.resize(most_machines);
  }
  std::vector<std::string> header{""};
  std::vector<std::vector<std::string>> lines;
  std::map<std::string, std::size_t> places;
  for (const Input* input : known) {
    for (const auto& [name, value] : facts_of(*input)) {
      if (cell_text(value).empty()) continue;
      const auto [place, is_new] = places.try_emplace(name, lines.size());
      if (is_new) lines.emplace_back(known.size() + 1, "–")[0] = name;
      lines[place->second][header.size()] = cell_text(value);
    }
    header.push_back(input->label);
  }
  section.listings = {{"What differs", header}, {known.size() > 1 ? "What is the same" : "The machine", {"", "Value"}}};
  for (const std::vector<std::string>& line : lines) {
    const bool same = std::equal(line.begin() + 2, line.end(), line.begin() + 1);
    section.listings[same ? 1 : 0].add({{line.begin(), same ? line.begin() + 2 : line.end()}});
  }
  return section;
}

}  // namespace exastep::report
