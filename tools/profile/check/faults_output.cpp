#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/record/json.hpp"
#include "base/text.hpp"
#include "tools/profile/check/faults.hpp"
#include "tools/results/profile_text.hpp"

namespace exastep::profile::check {
namespace {

/// "0-3, 7"
std::string runs_text(const std::set<int>& ranks) {
  std::vector<std::string> runs;
  for (const int rank : ranks) {
    if (!ranks.contains(rank - 1)) runs.push_back(std::to_string(rank));
    if (ranks.contains(rank - 1) && !ranks.contains(rank + 1)) runs.back() += fmt::format("-{}", rank);
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

std::string where(const Fault& fault) {
  return fault.place.text() + (fault.other ? " and " + fault.other->text() : "");
}

Json evidence_of(const Fault& fault) {
  const auto line_of = [](const Place& place) { return place.line > 0 ? Json(place.line) : Json(); };
  const Place other = fault.other.value_or(Place());
  return {{"file", json_of(null_if_empty(fault.place.file))},
          {"line", line_of(fault.place)},
          {"function", fault.place.function},
          {"other_file", json_of(null_if_empty(other.file))},
          {"other_line", line_of(other)},
          {"reports", fault.reports}};
}

}  // namespace

std::string faults_text(const Faults& faults, const std::string& tool) {
  std::string text;
  for (const std::string& warning : faults.warnings) text += "warning: " + shown(warning, 1000) + "\n";
  const std::vector<Fault> list = faults.ranked();
  bool lacks_lines = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Fault& fault = list[i];
    const std::string ranks = fmt::format(", on rank{} {}", fault.ranks.size() > 1 ? "s" : "", runs_text(fault.ranks));
    text += fmt::format("  {}. {} at {}: {}{}\n     {}\n     Try: {}\n", i + 1, fault.rule, shown(where(fault), 300),
                        counted(fault.reports, "report"), fault.ranks.empty() ? "" : ranks, shown(fault.example, 1000),
                        advice_for(fault.rule));
    lacks_lines = lacks_lines || fault.place.file.empty();
  }
  if (lacks_lines) text += "For source lines, compile kernels with -lineinfo and host code with -g.\n";
  return list.empty() ? text + tool + " found no fault.\n" : text;
}

std::string faults_record(const Faults& faults, const std::string& tool, const std::vector<std::string>& command,
                          const Machine& machine, int exit_status) {
  Json findings = Json::array();
  for (const Fault& fault : faults.ranked()) {
    findings.push_back({{"rule", fault.rule},
                        {"place", where(fault)},
                        {"ranks", fault.ranks.empty() ? Json() : Json(fault.ranks)},
                        {"evidence", evidence_of(fault)},
                        {"cause", fault.example},
                        {"advice", advice_for(fault.rule)}});
  }
  Json record = record_head("profile", command, machine);
  record.update({{"tool", tool},
                 {"exit_status", exit_status},
                 {"warnings", faults.warnings},
                 {"findings", findings},
                 {"kernels", Json::array()}});
  return text_of(record);
}

}  // namespace exastep::profile::check
